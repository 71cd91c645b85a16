//! Pictures of a row of stages, each a loop around two parallel nodes.

use crate::trial::Trial;
use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Draft {
    is_good: bool,
}

fn is_good(draft: &Draft) -> bool {
    draft.is_good
}

macro_rules! stages {
    ($name:ident: $([$a:ident $b:ident $c:ident $d:ident $e:ident])*) => {
        graph! { $name<Draft> {
            $(node $a = pass, $b = pass, $c = pass, $d = pass, $e = pass;)*
            START -> $($a; $a -> [$b, $c] -> $d -> match is_good { true => $e, false => $a }; $e ->)* END;
        } }
    };
}

stages! {
    Twenty:
        [a0 b0 c0 d0 e0] [a1 b1 c1 d1 e1] [a2 b2 c2 d2 e2] [a3 b3 c3 d3 e3]
}

stages! {
    TwoHundred:
        [a0 b0 c0 d0 e0] [a1 b1 c1 d1 e1] [a2 b2 c2 d2 e2] [a3 b3 c3 d3 e3]
        [a4 b4 c4 d4 e4] [a5 b5 c5 d5 e5] [a6 b6 c6 d6 e6] [a7 b7 c7 d7 e7]
        [a8 b8 c8 d8 e8] [a9 b9 c9 d9 e9] [a10 b10 c10 d10 e10] [a11 b11 c11 d11 e11]
        [a12 b12 c12 d12 e12] [a13 b13 c13 d13 e13] [a14 b14 c14 d14 e14] [a15 b15 c15 d15 e15]
        [a16 b16 c16 d16 e16] [a17 b17 c17 d17 e17] [a18 b18 c18 d18 e18] [a19 b19 c19 d19 e19]
        [a20 b20 c20 d20 e20] [a21 b21 c21 d21 e21] [a22 b22 c22 d22 e22] [a23 b23 c23 d23 e23]
        [a24 b24 c24 d24 e24] [a25 b25 c25 d25 e25] [a26 b26 c26 d26 e26] [a27 b27 c27 d27 e27]
        [a28 b28 c28 d28 e28] [a29 b29 c29 d29 e29] [a30 b30 c30 d30 e30] [a31 b31 c31 d31 e31]
        [a32 b32 c32 d32 e32] [a33 b33 c33 d33 e33] [a34 b34 c34 d34 e34] [a35 b35 c35 d35 e35]
        [a36 b36 c36 d36 e36] [a37 b37 c37 d37 e37] [a38 b38 c38 d38 e38] [a39 b39 c39 d39 e39]
}

pub async fn drawing(trial: &mut Trial, n: usize) {
    let diagram = match n {
        20 => Twenty::diagram(),
        200 => TwoHundred::diagram(),
        _ => panic!("`drawing` has 20 or 200 nodes"),
    };
    let draw = match trial.interface {
        "mermaid" => graph_runtime::Diagram::mermaid,
        "text" => graph_runtime::Diagram::text,
        "svg" => graph_runtime::Diagram::svg,
        _ => graph_runtime::Diagram::dot,
    };
    while trial.wants_more() {
        let picture = trial.time(async { draw(&diagram) }).await;
        assert!((0..n / 5).all(|stage| picture.contains(&format!("e{stage}"))));
        // A list of edges, which stands in for a graph that is too tangled, has no corners.
        assert!(trial.interface != "text" || picture.contains(['┐', '╮']));
    }
}
