% σ-separation, on top of walks.lp: a given variable blocks only where the walk leaves its cycle by a tail.

% cycle(J,U,V): the edge from U to V lies on a directed cycle that J does not cut.
leads(J,U,V) :- points(J,U,V).
leads(J,U,W) :- leads(J,U,V), points(J,V,W).
cycle(J,U,V) :- points(J,U,V), leads(J,V,U).

% A walk that arrives by an arrowhead may follow the cycle on, given or not.
reaches(X,S,J,Child,head) :- reaches(X,S,J,V,head), cycle(J,V,Child), Child != X.

% A walk that goes against a cycle's edge may keep going up, given or not.
up(X,S,J,Parent) :- up(X,S,J,V), cycle(J,Parent,V).

% It may also turn there, and follow a cycle down again.
reaches(X,S,J,Child,head) :- up(X,S,J,V), cycle(J,Parent,V), cycle(J,Parent,Child), Child != X.
