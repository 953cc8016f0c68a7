% The tests of one pair come from the same rows, so they count once. On top of loss.lp.
% tested(X,Y,S,J,W): a graph that separates the pair given S misfits that test by W.
% credit(X,Y,J,W): the weight of the best evidence that some set separates the pair.
#defined tested/5. #defined credit/4.

% level(P,W): some test of the pair P has the misfit W. below(P,V,W): V is the next level down, or 0.
level((X,Y,J),W) :- tested(X,Y,_,J,W).
below(P,V,W) :- level(P,W), W > 0, V = #max { U : level(P,U), U < W; 0 }.

% misfits(P,W): the graph claims a separation of the pair with a misfit of W or more.
misfits((X,Y,J),W) :- tested(X,Y,S,J,W), not connected(X,Y,S,J).
misfits(P,V) :- misfits(P,W), below(P,V,W).

% The steps add up to the worst misfit among the separations that the graph claims.
broken(step(P,W),W-V) :- misfits(P,W), below(P,V,W).

% A graph that claims none of them leaves the evidence for a separation unexplained.
broken(unexplained(X,Y,J),W) :- credit(X,Y,J,W), not misfits((X,Y,J),0).
