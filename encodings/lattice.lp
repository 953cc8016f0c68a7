% d-separation in an acyclic graph, as local rules between statements. Needs sets.lp and inducing.lp.
% d(X,Y,S): X and Y are connected given S.
{ d(X,Y,S) } :- plus(S,X,_), plus(S,Y,_), X < Y.
d(Y,X,S) :- d(X,Y,S).
connected(X,Y,S,0) :- d(X,Y,S), X < Y.

% step(X,Y,S,W,SW): adding W to S gives SW. It may open the pair's connection, or close it.
step(X,Y,S,W,SW) :- plus(S,W,SW), plus(SW,X,_), plus(SW,Y,_), X < Y.
opens(X,Y,S,W)  :- step(X,Y,S,W,SW), not d(X,Y,S), d(X,Y,SW).
closes(X,Y,S,W) :- step(X,Y,S,W,SW), d(X,Y,S), not d(X,Y,SW).
matters(X,Y,S,W) :- opens(X,Y,S,W).
matters(X,Y,S,W) :- closes(X,Y,S,W).

% 1. If W matters, it lies on or below a path between the pair, so it is connected to both ends.
:- matters(X,Y,S,W), not d(X,W,S).
:- matters(X,Y,S,W), not d(Y,W,S).
:- matters(X,Y,S,W), plus(S,Y,SY), not d(X,W,SY).
:- matters(X,Y,S,W), plus(S,X,SX), not d(Y,W,SX).

% 2. Two open walks that meet at W form one: with W given if it is a collider there, without W if not.
:- step(X,Y,S,W,SW), d(X,W,S), d(Y,W,S), not d(X,Y,S), not d(X,Y,SW).

% above(W,T): W is an ancestor of a member of T.
above(W,T) :- ancestor(W,V), in(V,T), plus(T,W,_).

% 3. A non-collider on an open path is an ancestor of an end or of something given.
%    Giving such an ancestor opens nothing new.
:- closes(X,Y,S,W), plus(S,X,SX), plus(SX,Y,T), not above(W,T).
:- opens(X,Y,S,W),  plus(S,X,SX), plus(SX,Y,T), above(W,T).

% 4. No set separates a pair exactly when an inducing path joins it.
separable(X,Y) :- plus(S,X,_), plus(S,Y,_), X < Y, not d(X,Y,S).
:- separable(X,Y), adjacent(X,Y).
:- node(X), node(Y), X < Y, not separable(X,Y), not adjacent(X,Y).
