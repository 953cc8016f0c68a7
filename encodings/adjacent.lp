% adjacent(X,Y) in any graph, on top of walks.lp: the pair is connected given its other ancestors.
% pair(X,Y) asks for it.
#defined pair/2.

asked(X,Y,ancestors(X,Y),0) :- pair(X,Y).
in(V,ancestors(X,Y)) :- pair(X,Y), ancestor(V,X), V != X, V != Y.
in(V,ancestors(X,Y)) :- pair(X,Y), ancestor(V,Y), V != X, V != Y.

adjacent(X,Y) :- connected(X,Y,ancestors(X,Y),0).
