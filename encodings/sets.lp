% Every set of variables, numbered by its bits. Only this file does arithmetic.
bit(V,2**I) :- node(V), I = #count { U : node(U), U < V }.
set(0..2**N-1) :- N = #count { V : node(V) }.

% in(V,S): V is a member of S.
in(V,S) :- set(S), bit(V,B), S & B != 0.

% plus(S,V,T): T is S with the new member V.
plus(S,V,S+B) :- set(S), bit(V,B), S & B = 0.
