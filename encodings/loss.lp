% The loss of a graph: the total weight of what it contradicts, in thousandths of a nat.
% independent(X,Y,S,J,W) and dependent(X,Y,S,J,W): a fact with weight W, or with W = hard.
% broken(A,W): the soft assumption A does not hold.
#defined independent/5. #defined dependent/5. #defined broken/2.

broken(independent(X,Y,S,J),W) :- independent(X,Y,S,J,W), connected(X,Y,S,J).
broken(dependent(X,Y,S,J),W) :- dependent(X,Y,S,J,W), not connected(X,Y,S,J).

:- broken(_,hard).
:~ broken(What,W), W != hard. [W,What]
