% Joint Causal Inference. context(C) marks a context variable, and jci(N) switches on assumption N.
#defined context/1. #defined jci/1.

% 1: no system variable causes a context.
:- jci(1), context(C), edge(V,C), not context(V).

% 2: no context is confounded with a system variable.
:- jci(2), context(C), confounded(V,C), not context(V).

% 3: every two contexts are confounded, and neither causes the other.
:- jci(3), context(C), context(D), C < D, not confounded(C,D).
:- jci(3), context(C), context(D), edge(C,D).
