% d-separation in any graph, by open walks, for the statements that are asked.
% asked(X,Y,S,J): are X and Y connected given S, when the members of J are randomised?
% in(V,S): V is a member of S. The set 0 is empty.
#defined asked/4. #defined in/2. #defined cut/3.

% Randomising a variable cuts the edges into it and its confounders.
regime(J) :- asked(_,_,_,J).
points(J,U,V) :- regime(J), edge(U,V), not in(V,J), not cut(J,U,V).
shares(J,U,V) :- regime(J), confounded(U,V), not in(U,J), not in(V,J).

% reaches(X,S,J,V,M): an open walk from X arrives at V with the mark M (head or tail).
reaches(X,S,J,X,tail) :- asked(X,_,S,J).

% A non-collider is open unless it is given. A collider is open only if it is given.
% down: the walk may go on to a child. up: it may go on to a parent or across a confounder.
down(X,S,J,V) :- reaches(X,S,J,V,_), not in(V,S).
up(X,S,J,V) :- reaches(X,S,J,V,tail), not in(V,S).
up(X,S,J,V) :- reaches(X,S,J,V,head), in(V,S).

reaches(X,S,J,Child,head)  :- down(X,S,J,V), points(J,V,Child), Child != X.
reaches(X,S,J,Parent,tail) :- up(X,S,J,V), points(J,Parent,V).
reaches(X,S,J,Other,head)  :- up(X,S,J,V), shares(J,V,Other), Other != X.

connected(X,Y,S,J) :- asked(X,Y,S,J), reaches(X,S,J,Y,_).
