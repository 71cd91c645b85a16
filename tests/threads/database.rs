//! An empty database of each kind, which a test can open again and again.

#![cfg_attr(not(any(feature = "sqlite", feature = "postgres")), allow(dead_code))]

use crate::spy::Spy;
use graph_runtime::checkpoint::{Checkpointer, Commit, DEFAULT_LEASE, Record, Status};
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Graph, Thread};
use std::sync::Arc;
use std::time::Duration;

/// The thread that most tests use.
pub const THREAD: &str = "t";

/// Makes tests of functions that take a [`Database`].
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn memory() {
                super::$test($crate::database::Database::memory()).await;
            }
            on_disk!(@variants $test);
        }
    )*};
}

/// The same, for the backends that outlast a process.
macro_rules! on_disk {
    (@variants $test:ident) => {
        #[cfg(feature = "sqlite")]
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn sqlite() {
            super::$test($crate::database::Database::sqlite(concat!(module_path!(), "::sqlite"))).await;
        }

        #[cfg(feature = "postgres")]
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
        async fn postgres() {
            super::$test($crate::database::Database::postgres(concat!(module_path!(), "::postgres")).await).await;
        }
    };
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            on_disk!(@variants $test);
        }
    )*};
}

#[derive(Clone)]
pub struct Database {
    place: Place,
    lease: Duration,
    /// The test's path, by which a child process runs it.
    test: &'static str,
}

#[derive(Clone)]
enum Place {
    Memory(InMemory),
    #[cfg(feature = "sqlite")]
    Sqlite {
        path: String,
        _folder: Arc<Option<tempfile::TempDir>>,
    },
    #[cfg(feature = "postgres")]
    Postgres {
        url: String,
    },
}

/// All that is stored for a thread.
#[derive(Debug, PartialEq)]
pub struct Contents {
    pub steps: Vec<Record>,
    pub notes: Vec<Record>,
    pub status: Status,
}

impl Contents {
    /// Whether any step or note has this text in it.
    pub fn hold(&self, text: &str) -> bool {
        let has_text = |record: &Record| String::from_utf8_lossy(&record.bytes).contains(text);
        self.steps.iter().chain(&self.notes).any(has_text)
    }
}

impl Database {
    fn new(place: Place, test: &'static str) -> Self {
        Self {
            place,
            lease: DEFAULT_LEASE,
            test,
        }
    }

    pub fn memory() -> Self {
        Self::new(Place::Memory(InMemory::new()), "")
    }

    #[cfg(feature = "sqlite")]
    pub fn sqlite(test: &'static str) -> Self {
        let inherited = std::env::var(ADDRESS).ok();
        let folder = inherited.is_none().then(|| tempfile::tempdir().unwrap());
        let own = folder
            .as_ref()
            .map(|folder| folder.path().join("test.db").display().to_string());
        Self::new(
            Place::Sqlite {
                path: inherited.or(own).unwrap(),
                _folder: Arc::new(folder),
            },
            test,
        )
    }

    /// A schema for each test, since a database takes far longer to make.
    #[cfg(feature = "postgres")]
    pub async fn postgres(test: &'static str) -> Self {
        static SHARED: tokio::sync::OnceCell<String> = tokio::sync::OnceCell::const_new();
        if let Ok(url) = std::env::var(ADDRESS) {
            return Self::new(Place::Postgres { url }, test);
        }
        let (url, schema) = (
            SHARED.get_or_init(crate::postgres::fresh_url).await,
            fastrand::u64(..),
        );
        crate::postgres::client(url)
            .await
            .batch_execute(&format!("CREATE SCHEMA s{schema}"))
            .await
            .unwrap();
        let separator = if url.contains('?') { '&' } else { '?' };
        Self::new(
            Place::Postgres {
                url: format!("{url}{separator}options=-csearch_path%3Ds{schema}"),
            },
            test,
        )
    }

    pub fn is_on_disk(&self) -> bool {
        !matches!(self.place, Place::Memory(_))
    }

    pub fn with_lease_ms(self, millis: u64) -> Self {
        Self {
            lease: Duration::from_millis(millis),
            ..self
        }
    }

    async fn connect(&self) -> (Arc<dyn Checkpointer>, Store) {
        fn both<B: Checkpointer + Clone + Into<Store>>(
            backend: B,
        ) -> (Arc<dyn Checkpointer>, Store) {
            (Arc::new(backend.clone()), backend.into())
        }
        match &self.place {
            Place::Memory(memory) => both(memory.clone().with_lease(self.lease)),
            #[cfg(feature = "sqlite")]
            Place::Sqlite { path, .. } => {
                both(Sqlite::open(path).await.unwrap().with_lease(self.lease))
            }
            #[cfg(feature = "postgres")]
            Place::Postgres { url } => {
                both(Postgres::connect(url).await.unwrap().with_lease(self.lease))
            }
        }
    }

    /// A new handle, which has decoded no thread yet.
    pub async fn open(&self) -> Spy {
        Spy::new(self.connect().await.0)
    }

    pub async fn store(&self) -> Store {
        self.connect().await.1
    }

    /// [`THREAD`], as a program that has just started would see it.
    pub async fn thread<G: Definition>(&self, graph: &Graph<G>) -> Thread<G> {
        self.open().await.thread(graph, THREAD)
    }

    pub async fn contents(&self) -> Contents {
        self.open().await.contents(THREAD).await
    }

    pub async fn overwrite(&self, commit: Commit) {
        self.open().await.overwrite(THREAD, commit).await;
    }
}

const ADDRESS: &str = "GRAPH_TEST_CHILD_DATABASE";
const ROLE: &str = "GRAPH_TEST_CHILD_ROLE";

/// Other processes on the same database.
impl Database {
    /// Starts the current test again in a child process, where [`Self::role`] is `role`.
    pub fn spawn(&self, role: &str) -> Child {
        let mut process = tokio::process::Command::new(std::env::current_exe().unwrap())
            .args([
                self.test.trim_start_matches("threads::"),
                "--exact",
                "--include-ignored",
                "--nocapture",
            ])
            .envs([(ADDRESS, self.address()), (ROLE, role)])
            .stdin(std::process::Stdio::piped())
            .stdout(std::process::Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let output = tokio::io::BufReader::new(process.stdout.take().unwrap());
        Child {
            process,
            lines: tokio::io::AsyncBufReadExt::lines(output),
        }
    }

    /// The file's path, or the server's URL.
    pub fn address(&self) -> &str {
        match &self.place {
            Place::Memory(_) => panic!("memory is not shared between processes"),
            #[cfg(feature = "sqlite")]
            Place::Sqlite { path, .. } => path,
            #[cfg(feature = "postgres")]
            Place::Postgres { url } => url,
        }
    }

    pub fn role(&self) -> Option<String> {
        std::env::var(ROLE).ok()
    }
}

pub struct Child {
    pub process: tokio::process::Child,
    lines: tokio::io::Lines<tokio::io::BufReader<tokio::process::ChildStdout>>,
}

const TOLD: &str = "child says: ";

/// From a child process to its parent.
pub fn tell(message: &str) {
    println!("{TOLD}{message}");
}

impl Child {
    /// The next message, or `None` when the child has ended.
    pub async fn hear(&mut self) -> Option<String> {
        loop {
            if let Some((_, message)) = self.lines.next_line().await.unwrap()?.split_once(TOLD) {
                return Some(message.into());
            }
        }
    }
}
