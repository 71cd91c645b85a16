//! On a thread, nodes see values as storage gives them back, whether or not the process has restarted.

use crate::nodes::*;
use graph_runtime::Thread;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

on_every_backend!(
    a_restart_between_steps_or_turns_changes_nothing,
    a_change_in_place_ends_with_its_call
);

#[derive(Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
struct Page {
    #[serde(skip)]
    hits: u32,
}

const HOT: Page = Page { hits: 1 };

fn lowercase<S: serde::Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&text.to_lowercase())
}

#[derive(State, Clone, Debug, PartialEq)]
struct Site {
    seeded: Page,
    plain: Page,
    #[reducer(append)]
    list: Vec<Page>,
    #[reducer(merge)]
    map: BTreeMap<u8, Page>,
    #[reducer(with = |total, page: Page| *total += page.hits, update = Page)]
    taken: u32,
    #[reducer(with = |page, hits| page.hits += hits, update = u32)]
    made: Page,
    #[serde(serialize_with = "lowercase")]
    name: String,
    #[reducer(append)]
    seen: Vec<u32>,
}

impl Default for Site {
    fn default() -> Self {
        let (plain, made, list, map, name, seen) = Default::default();
        Site {
            seeded: HOT,
            plain,
            list,
            map,
            taken: 0,
            made,
            name,
            seen,
        }
    }
}

impl Site {
    /// How much the updates have left in it that storage does not hold.
    fn unstored(&self) -> u32 {
        let pages = self
            .list
            .iter()
            .chain(self.map.values())
            .chain([&self.plain]);
        pages.map(|page| page.hits).sum::<u32>() + self.taken + u32::from(self.name == "Ada")
    }
}

fn heat() -> Update![Site: plain, list, map, taken, made, name] {
    Site::update()
        .plain(HOT)
        .list([HOT])
        .map([(1, HOT)])
        .taken(HOT)
        .made(1)
        .name("Ada")
}

fn look(site: &Site) -> Update![Site: seen] {
    Site::update().seen([site.unstored() + site.seeded.hits + site.made.hits])
}

graph! { Browse<Site> { node heat, look; START -> heat -> look -> END; } }

async fn a_restart_between_steps_or_turns_changes_nothing(db: Database) {
    let (handle, graph) = (db.open().await, Browse::new());
    let restarted = || handle.afresh().thread(&graph, "restarted");
    let steady: Thread<Browse> = handle.thread(&graph, "steady");
    for turn in 1..=4 {
        let input = || Site::update().list([HOT]);
        paused(restarted().pause_before(["look"]).invoke(input()).await);
        let site = done(steady.invoke(input()).await);
        assert_eq!(site, done(restarted().resume([]).await));
        assert_eq!(site, restarted().state().await.unwrap().values);
        assert_eq!((site.seen, &*site.name), (vec![0; turn], "ada"));
        for thread in [&steady, &restarted()] {
            thread
                .update_state(Site::update().replace_list(vec![HOT]).list([HOT]))
                .await
                .unwrap();
        }
    }
}

#[tokio::test]
async fn without_a_thread_values_stay_as_they_are() {
    assert_eq!(
        Browse::new().invoke(Site::update()).await.unwrap().seen,
        [7]
    );
}

#[tokio::test]
async fn routers_subgraphs_sent_tasks_and_effects_see_what_a_restart_would_leave() {
    fn is_hot(site: &Site) -> bool {
        site.unstored() > 0
    }
    async fn is_hot_later(site: &Site) -> bool {
        is_hot(site)
    }
    fn add() -> Update![Site: list, map] {
        Site::update().list([HOT]).map([(2, HOT)])
    }
    fn alarm() -> Update![Site: seen] {
        Site::update().seen([100])
    }
    fn count(site: &Site) -> Update![Site: seen] {
        Site::update().seen([site.unstored()])
    }
    async fn visit(page: Page, cx: &Context) -> Result<Update![Site: seen]> {
        Ok(Site::update().seen([page.hits, cx.once("fetch", async { Ok(HOT) }).await?.hits]))
    }
    graph! { Inner<Site> { node add, count; START -> add -> count -> END; } }
    graph! { Outer<Site> {
        node alone = add, quick = add, slow = add, inner = graph Inner, visit, alarm;
        START -> alone -> match is_hot { true => alarm, false => [quick, slow, inner] };
        quick -> match is_hot { true => alarm, false => END };
        slow -> match is_hot_later { true => alarm, false => END };
        inner -> send(|_| [HOT]) -> visit -> END;
        alarm -> END;
    } }
    let thread = Database::memory().thread(&Outer::new()).await;
    assert_eq!(done(thread.invoke(Site::update()).await).seen, [0, 0, 0]);
}

async fn a_change_in_place_ends_with_its_call(db: Database) {
    #[derive(State, Clone, Default, Debug)]
    struct Counter {
        shared: Arc<Mutex<u32>>,
        #[reducer(append)]
        seen: Vec<u32>,
    }
    fn bump(counter: &Counter) -> Update![Counter: seen] {
        let mut shared = counter.shared.lock().unwrap();
        *shared += 1;
        Counter::update().seen([*shared])
    }
    graph! { Bump<Counter> { node bump; START -> bump -> END; } }
    let (thread, own) = (db.thread(&Bump::new()).await, Arc::new(Mutex::new(5)));
    thread.update_state(Counter::update()).await.unwrap();
    thread
        .update_state(Counter::update().shared(own.clone()))
        .await
        .unwrap();
    for turn in 1..=3 {
        *own.lock().unwrap() += 10;
        let output = done(thread.invoke(Counter::update()).await);
        assert_eq!(output.seen, vec![6; turn]);
        *output.shared.lock().unwrap() += 100;
    }
}

#[tokio::test]
async fn a_hash_map_that_is_read_back_at_each_step_is_still_stored_by_patches() {
    #[derive(State, Clone, Default, Debug)]
    struct Index {
        words: HashMap<u32, String>,
        #[reducer(with = |ids, id| _ = ids.insert(id), update = u64)]
        ids: HashSet<u64>,
    }
    fn add(index: &Index) -> Update![Index: words, ids] {
        let mut words = index.words.clone();
        words.insert(words.len() as u32, "new".into());
        Index::update().ids(words.len() as u64).words(words)
    }
    graph! { Grow<Index> { node add; START -> add -> match |index| index.words.len() < 1020 { true => add, false => END }; } }
    let (db, mut random) = (Database::memory(), fastrand::Rng::with_seed(1));
    let words: HashMap<_, _> = (0..1000)
        .map(|at| (at, random.u32(..).to_string()))
        .collect();
    let input = Index::update()
        .words(words)
        .replace_ids((0..1000).map(|_| random.u64(..)).collect());
    let index = done(db.thread(&Grow::new()).await.invoke(input).await);
    let stored = db.thread(&Grow::new()).await.state().await.unwrap().values;
    assert_eq!((stored.words, stored.ids), (index.words, index.ids));
    let steps = db.contents().await.steps;
    let later: usize = steps[1..].iter().map(|step| step.bytes.len()).sum();
    assert!(
        later < steps[0].bytes.len() / 2,
        "20 steps took {later} bytes"
    );
}
