% adjusts(X,Y,S), on top of walks.lp: S is a valid adjustment set for the effect of X on Y.
% candidate(X,Y,S) asks for it.
#defined candidate/3.

% causal(X,Y,V): V lies on a directed path from X to Y, after X.
causal(X,Y,Y) :- candidate(X,Y,_), ancestor(X,Y).
causal(X,Y,V) :- candidate(X,Y,_), ancestor(X,V), ancestor(V,Y).

% Adjusting for such a variable, or for an effect of one, distorts the effect.
distorts(X,Y,S) :- candidate(X,Y,S), causal(X,Y,V), in(V,S).
distorts(X,Y,S) :- candidate(X,Y,S), causal(X,Y,V), ancestor(V,W), in(W,S).

% With the first edge of each causal path cut, S must separate the pair.
cut(backdoor(X,Y),X,V) :- causal(X,Y,V).
asked(X,Y,S,backdoor(X,Y)) :- candidate(X,Y,S).

adjusts(X,Y,S) :- candidate(X,Y,S), not distorts(X,Y,S), not connected(X,Y,S,backdoor(X,Y)).
