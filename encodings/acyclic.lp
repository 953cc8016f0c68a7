% No variable causes itself.
:- ancestor(V,V).
