//! The macros in awkward places, under the strictest lints.
#![deny(
    warnings,
    missing_docs,
    missing_debug_implementations,
    unreachable_pub,
    unused_qualifications,
    unused_results
)]
#![deny(clippy::pedantic, clippy::nursery)]
#![allow(clippy::missing_const_for_fn, clippy::redundant_pub_crate)]

mod without_the_prelude {
    #[allow(dead_code)]
    struct Option;
    #[allow(dead_code)]
    struct Result;
    #[allow(dead_code)]
    struct Some;

    #[derive(Clone, Default, Debug)]
    struct Private(u8);

    /// A state that is more public than one of its keys' types.
    #[derive(graph_runtime::State, Clone, Default, Debug)]
    pub(super) struct Odd {
        /// A raw identifier.
        #[reducer(sum)]
        pub(super) r#type: u8,
        secret: Private,
        #[cfg(any())]
        absent: NoSuchType,
        #[cfg_attr(all(), reducer(append))]
        children: Vec<Self>,
        // These are also the names of methods on updates.
        pub(super) keys: u8,
        and: u8,
    }

    fn r#loop(odd: &Odd) -> graph_runtime::Update![Odd: r#type, replace_children, keys] {
        <Odd as graph_runtime::State>::update()
            .r#type(odd.secret.0 + 1)
            .replace_children(Vec::new())
            .keys(7)
    }

    graph_runtime::graph! {
        /// Every word of the syntax is also a name.
        pub(super) Words<Odd> {
            output: [r#type, keys];
            node node = r#loop, graph = r#loop, send = r#loop, each = r#loop, input = r#loop, output = r#loop;
            node pass = pass, r#loop;
            START -> node -> graph -> send -> each -> input;
            input -> output -> pass -> r#loop;
            node_done -> END;
            r#loop -> match each { _ => node_done };
            node node_done = pass;
        }
    }

    fn each(_: &Odd) -> u8 {
        0
    }
}

use graph_runtime::prelude::*;

#[tokio::test]
async fn raw_names_cfg_and_contextual_words_work() {
    let output = without_the_prelude::Words::new()
        .invoke(without_the_prelude::Odd::update().r#type(10))
        .await
        .unwrap();
    assert_eq!((output.r#type, output.keys), (17, 7));
}

#[tokio::test]
async fn a_states_own_methods_are_left_alone() {
    #[derive(State, Clone, Default)]
    struct Own {
        value: u8,
    }
    impl Own {
        fn apply(&self) -> u8 {
            self.value
        }

        fn step(&self) -> Update![Self: value] {
            Self::update().value(self.apply() + 1)
        }
    }
    graph! { Methods<Own> { node step = Own::step; START -> step -> END; } }
    assert_eq!(
        Methods::default()
            .invoke(Own::update())
            .await
            .unwrap()
            .apply(),
        1
    );
}

macro_rules! wide_state {
    ($($key:ident)*) => {
        #[derive(State, Clone, Default)]
        struct Wide { $($key: u8,)* }

        fn every_key(_: &Wide) -> Update![Wide: $($key),*] {
            Wide::update()$(.$key(1))*
        }

        fn sum(wide: &Wide) -> u8 {
            0 $(+ wide.$key)*
        }
    };
}

wide_state! {
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9
    e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 g0 g1 g2 g3 g4 g5 g6 g7 g8 g9 h0 h1 h2 h3 h4 h5 h6 h7 h8 h9 j0 j1 j2 j3 j4 j5 j6 j7 j8 j9
    k0 k1 k2 k3 k4 k5 k6 k7 k8 k9 l0 l1 l2 l3 l4 l5 l6 l7 l8 l9 m0 m1 m2 m3 m4 m5 m6 m7 m8 m9 n0 n1 n2 n3 n4 n5 n6 n7 n8 n9
    p0 p1 p2 p3 p4 p5 p6 p7 p8 p9 q0 q1 q2 q3 q4 q5 q6 q7 q8 q9
}

#[tokio::test]
async fn a_state_may_have_more_than_128_keys_and_come_from_a_macro() {
    graph! { Fill<Wide> { node every_key, idle = pass; START -> [every_key, idle] -> END; } }
    assert_eq!(sum(&Fill::new().invoke(Wide::update()).await.unwrap()), 140);
}

#[tokio::test]
async fn cfg_decides_which_graphs_and_statements_there_are() {
    #[derive(State, Clone, Default)]
    struct Log {
        #[reducer(append)]
        text: String,
    }
    fn mark(_: &Log, cx: &Context) -> Update![Log: text] {
        Log::update().text(cx.task().node)
    }
    graph! { #[cfg(false)] Chosen<NoSuchState> { START -> END; } }
    graph! {
        #[cfg(test)]
        Chosen<Log> {
            #[cfg_attr(test, defer)]
            node a = mark;
            #[cfg_attr(false, defer)]
            node b = mark;
            #[cfg(not(test))]
            node c = no_such_function;
            #[cfg(test)]
            node c = mark;
            START -> [a, b];
            #[cfg(test)]
            b -> c -> END;
            #[cfg(not(test))]
            b -> elsewhere;
            a -> END;
        }
    }
    assert_eq!(
        Chosen::new().invoke(Log::update()).await.unwrap().text,
        "bca"
    );
}

#[tokio::test]
async fn serdes_attributes_give_first_values_and_shape_the_output() {
    #[derive(State, Clone, Default)]
    #[serde(default = "Job::queued", rename_all = "camelCase")]
    struct Job {
        review_status: String,
        #[serde(skip, default = "Self::token")]
        token: String,
        #[serde(serialize_with = "Self::as_text")]
        tries_left: u8,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<u8>,
    }
    impl Job {
        fn queued() -> Self {
            Self {
                review_status: "queued".into(),
                tries_left: 3,
                ..Self::default()
            }
        }

        fn token() -> String {
            "secret".into()
        }

        #[allow(clippy::trivially_copy_pass_by_ref)]
        fn as_text<S: serde::Serializer>(number: &u8, to: S) -> Result<S::Ok, S::Error> {
            to.collect_str(number)
        }
    }
    graph! { Idle<Job> { output: [review_status, token, tries_left, notes]; START -> END; } }
    let output = Idle::new().invoke(Job::update()).await.unwrap();
    assert_eq!(output.token, "secret");
    assert_eq!(
        json!(output),
        json!({"reviewStatus": "queued", "triesLeft": "3"})
    );
}
