% adjacent(X,Y), for X < Y in an acyclic graph: an inducing path joins them.
% That is an edge, or a path whose inner nodes are all colliders and ancestors of X or Y.

% into(U,V): an edge between U and V has an arrowhead at V.
into(U,V) :- edge(U,V).
into(U,V) :- confounded(U,V).

% inner(X,Y,V): V may be an inner node.
inner(X,Y,V) :- ancestor(V,X), node(Y), X < Y, V != X, V != Y.
inner(X,Y,V) :- ancestor(V,Y), node(X), X < Y, V != X, V != Y.

% collider(X,Y,V): such a path leads from X into V.
collider(X,Y,V) :- inner(X,Y,V), into(X,V).
collider(X,Y,V) :- inner(X,Y,V), collider(X,Y,U), confounded(U,V).

adjacent(X,Y) :- into(X,Y), X < Y.
adjacent(X,Y) :- into(Y,X), X < Y.
adjacent(X,Y) :- collider(X,Y,V), into(Y,V).
