% The loss of a graph: the total weight of what it contradicts, in thousandths of a nat.
% independent(X,Y,S,J,W) and dependent(X,Y,S,J,W): a fact with weight W, or with W = hard.
% broken(A,W): the soft assumption A does not hold.
#defined independent/5. #defined dependent/5. #defined broken/2.

broken(independent(X,Y,S,J),W) :- independent(X,Y,S,J,W), connected(X,Y,S,J).
broken(dependent(X,Y,S,J),W) :- dependent(X,Y,S,J,W), not connected(X,Y,S,J).

% clingo adds up the weights of equivalent atoms in 32 bits. A forced choice keeps each weight on an atom of its own.
{ paid(What,W) } :- broken(What,W), W != hard.
% Nothing hard can be paid for.
:- broken(What,W), not paid(What,W).
:~ paid(What,W). [W,What]
