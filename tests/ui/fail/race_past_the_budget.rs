include!("../common.rs");

macro_rules! retry_loops {
    ($($try:ident $check:ident $done:ident,)*) => {
        graph! { Wide<Doc> {
            $(node $try = note, $check = note, $done = note;)*
            $(START -> $try -> $check -> match is_good { true => $done, false => $try };)*
            node all = pass, short = summarise, long = summarise;
            //~ a wider check was used
            [$($done),*] -> all -> [short, long] -> END;
            //~ fix: [short, long] ==> short -> long
        } }
    };
}

retry_loops! {
    a1 a2 a3, b1 b2 b3, c1 c2 c3, d1 d2 d3, e1 e2 e3, f1 f2 f3, g1 g2 g3, h1 h2 h3, i1 i2 i3, j1 j2 j3,
    k1 k2 k3, l1 l2 l3, m1 m2 m3, n1 n2 n3, o1 o2 o3, p1 p2 p3, q1 q2 q3, r1 r2 r3, s1 s2 s3, t1 t2 t3,
}
