% Guess a graph on the variables node(V).
% edge(X,Y): X is a direct cause of Y.
% confounded(X,Y): X and Y have a latent common cause.
% apart(X,Y), optional and with X < Y: the pair is known to have neither.
#defined apart/2.

{ edge(X,Y); edge(Y,X); confounded(X,Y) } :- node(X), node(Y), X < Y, not apart(X,Y).
confounded(Y,X) :- confounded(X,Y).

% ancestor(X,Y): a directed path leads from X to Y.
ancestor(X,Y) :- edge(X,Y).
ancestor(X,Z) :- ancestor(X,Y), edge(Y,Z).

#show edge/2.
#show confounded/2.
