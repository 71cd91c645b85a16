//! States that are large, wide or growing.

use crate::trial::{Counts, Trial, text};
use graph_runtime::prelude::*;

const KB: usize = 1000;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Library {
    documents: Vec<String>,
    draft: String,
    #[reducer(with = Vec::push, update = String)]
    log: Vec<String>,
    done: usize,
    goal: usize,
}

fn has_more(library: &Library) -> bool {
    library.done < library.goal
}

fn count(library: &Library) -> Update![Library: done] {
    Library::update().done(library.done + 1)
}

graph! { Count<Library> { node count; START -> count -> match has_more { true => count, false => END }; } }

/// 100 small steps beside `n` documents of 1 KB.
pub async fn large_state(trial: &mut Trial, n: usize) {
    const STEPS: usize = 100;
    let documents: Vec<_> = (0..n).map(|number| text(number, KB)).collect();
    let input = Library::update().goal(STEPS).documents(documents.clone());
    let check = |end: &Library| assert!(end.done == STEPS && end.documents == documents);
    trial
        .runs(&Count::new(), input, Counts::steps(STEPS), check)
        .await;
}

const EDITS: usize = 20;

fn edited(draft: &str, number: usize) -> String {
    let (before, after) = draft.split_at(draft.len() * number / EDITS);
    [before, "edit", after].concat()
}

fn edit(library: &Library) -> Update![Library: done, draft] {
    Library::update()
        .done(library.done + 1)
        .draft(edited(&library.draft, library.done))
}

graph! { Edit<Library> { node edit; START -> edit -> match has_more { true => edit, false => END }; } }

/// Each step sets a plain key of `n` KB to the same text with one word more.
pub async fn edited_text(trial: &mut Trial, n: usize) {
    let draft: String = (0..n).map(|number| text(number, KB)).collect();
    let expected = (0..EDITS).fold(draft.clone(), |draft, number| edited(&draft, number));
    let input = Library::update().goal(EDITS).draft(draft);
    trial
        .runs(&Edit::new(), input, Counts::steps(EDITS), |end| {
            assert!(end.draft == expected)
        })
        .await;
}

fn log(library: &Library) -> Update![Library: done, log] {
    Library::update()
        .done(library.done + 1)
        .log(text(library.done, KB))
}

graph! { Log<Library> { node log; START -> log -> match has_more { true => log, false => END }; } }

/// `n` steps each add 1 KB to a list, through a reducer of the user's.
pub async fn custom_reducer(trial: &mut Trial, n: usize) {
    let expected: Vec<_> = (0..n).map(|number| text(number, KB)).collect();
    let check = |end: &Library| assert!(end.log == expected);
    trial
        .runs(
            &Log::new(),
            Library::update().goal(n),
            Counts::steps(n),
            check,
        )
        .await;
}

macro_rules! wide {
    ($module:ident: $($key:ident)*) => {
        mod $module {
            use super::*;

            const STEPS: usize = 20;

            #[derive(State, Clone, Default, Serialize, Deserialize)]
            struct Wide { $($key: usize,)* }

            fn bump(wide: &Wide) -> Update![Wide] {
                Wide::update()$(.$key(wide.$key + 1))*
            }

            graph! { Bump<Wide> {
                node bump;
                START -> bump -> match |wide| wide.k0 < STEPS { true => bump, false => END };
            } }

            pub async fn run(trial: &mut Trial) {
                let check = |end: &Wide| assert!([$(end.$key),*].iter().all(|&count| count == STEPS));
                trial.runs(&Bump::new(), Wide::update(), Counts::steps(STEPS), check).await;
            }
        }
    };
}

wide! {
    thirty:
        k0 k1 k2 k3 k4 k5 k6 k7 k8 k9 k10 k11 k12 k13 k14 k15 k16 k17 k18 k19
        k20 k21 k22 k23 k24 k25 k26 k27 k28 k29
}

wide! {
    three_hundred:
        k0 k1 k2 k3 k4 k5 k6 k7 k8 k9 k10 k11 k12 k13 k14 k15 k16 k17 k18 k19
        k20 k21 k22 k23 k24 k25 k26 k27 k28 k29 k30 k31 k32 k33 k34 k35 k36 k37 k38 k39
        k40 k41 k42 k43 k44 k45 k46 k47 k48 k49 k50 k51 k52 k53 k54 k55 k56 k57 k58 k59
        k60 k61 k62 k63 k64 k65 k66 k67 k68 k69 k70 k71 k72 k73 k74 k75 k76 k77 k78 k79
        k80 k81 k82 k83 k84 k85 k86 k87 k88 k89 k90 k91 k92 k93 k94 k95 k96 k97 k98 k99
        k100 k101 k102 k103 k104 k105 k106 k107 k108 k109 k110 k111 k112 k113 k114 k115 k116 k117 k118 k119
        k120 k121 k122 k123 k124 k125 k126 k127 k128 k129 k130 k131 k132 k133 k134 k135 k136 k137 k138 k139
        k140 k141 k142 k143 k144 k145 k146 k147 k148 k149 k150 k151 k152 k153 k154 k155 k156 k157 k158 k159
        k160 k161 k162 k163 k164 k165 k166 k167 k168 k169 k170 k171 k172 k173 k174 k175 k176 k177 k178 k179
        k180 k181 k182 k183 k184 k185 k186 k187 k188 k189 k190 k191 k192 k193 k194 k195 k196 k197 k198 k199
        k200 k201 k202 k203 k204 k205 k206 k207 k208 k209 k210 k211 k212 k213 k214 k215 k216 k217 k218 k219
        k220 k221 k222 k223 k224 k225 k226 k227 k228 k229 k230 k231 k232 k233 k234 k235 k236 k237 k238 k239
        k240 k241 k242 k243 k244 k245 k246 k247 k248 k249 k250 k251 k252 k253 k254 k255 k256 k257 k258 k259
        k260 k261 k262 k263 k264 k265 k266 k267 k268 k269 k270 k271 k272 k273 k274 k275 k276 k277 k278 k279
        k280 k281 k282 k283 k284 k285 k286 k287 k288 k289 k290 k291 k292 k293 k294 k295 k296 k297 k298 k299
}

/// 20 steps that each write all `n` keys.
pub async fn many_keys(trial: &mut Trial, n: usize) {
    match n {
        30 => thirty::run(trial).await,
        300 => three_hundred::run(trial).await,
        _ => panic!("`many_keys` has 30 or 300 keys"),
    }
}
