//! A server on a free port, and a plain HTTP client for it.

use graph_runtime::prelude::*;
use graph_runtime::server::{Server, Service};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

/// Makes tests of functions that take a [`Database`].
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn memory() {
                super::$test($crate::site::Database::Memory(graph_runtime::InMemory::new())).await;
            }
            on_disk!(@variants $test);
        }
    )*};
}

/// The same, for the backends that outlast a process.
macro_rules! on_disk {
    (@variants $test:ident) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn sqlite() {
            super::$test($crate::site::Database::Sqlite(tempfile::tempdir().unwrap().into())).await;
        }

        #[cfg(feature = "postgres")]
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
        async fn postgres() {
            super::$test($crate::site::Database::Postgres($crate::postgres::fresh_url().await)).await;
        }
    };
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            on_disk!(@variants $test);
        }
    )*};
}

#[derive(Clone)]
pub enum Database {
    Memory(InMemory),
    Sqlite(Arc<tempfile::TempDir>),
    #[cfg(feature = "postgres")]
    Postgres(String),
}

impl Database {
    /// The file's path, or the server's URL.
    pub fn address(&self) -> String {
        match self {
            Self::Memory(_) => "memory".into(),
            Self::Sqlite(folder) => folder.path().join("test.db").display().to_string(),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => url.clone(),
        }
    }

    /// A server with no graphs yet, on a handle of its own. A dead one's claims lapse after two seconds.
    pub async fn server(&self) -> Server {
        let lease = Duration::from_secs(2);
        match self {
            Self::Memory(memory) => Server::new(memory.clone()),
            Self::Sqlite(folder) => Server::new(
                Sqlite::open(folder.path().join("test.db"))
                    .await
                    .unwrap()
                    .with_lease(lease),
            ),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => {
                Server::new(Postgres::connect(url).await.unwrap().with_lease(lease))
            }
        }
    }
}

#[derive(Clone)]
pub struct Site {
    pub address: SocketAddr,
    /// `None` for a server in another process.
    service: Option<Service>,
    client: reqwest::Client,
    user: Option<&'static str>,
}

impl Site {
    pub async fn start(server: Server) -> Self {
        let service = server.start().await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let app = service
            .router::<()>()
            .into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, app).into_future());
        Self {
            address,
            service: Some(service),
            client: client(),
            user: None,
        }
    }

    pub fn at(address: SocketAddr) -> Self {
        Self {
            address,
            service: None,
            client: client(),
            user: None,
        }
    }

    pub fn service(&self) -> &Service {
        self.service
            .as_ref()
            .expect("the server is in this process")
    }

    /// The same server, called with the header `x-user`.
    pub fn user(&self, name: &'static str) -> Self {
        Self {
            user: Some(name),
            ..self.clone()
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .client
            .request(method, format!("http://{}{path}", self.address));
        self.user
            .into_iter()
            .fold(request, |request, user| request.header("x-user", user))
    }

    /// `line` is a method and a path. A null body is not sent.
    pub async fn send(&self, line: &str, body: Value) -> Response {
        let (method, path) = line.split_once(' ').unwrap();
        let request = self.request(method.parse().unwrap(), path);
        if body.is_null() {
            request
        } else {
            request.json(&body)
        }
        .send()
        .await
        .unwrap()
    }

    /// The status, and the JSON or null.
    pub async fn call(&self, line: &str, body: Value) -> (u16, Value) {
        answer(self.send(line, body).await).await
    }

    pub async fn ok(&self, line: &str, body: Value) -> Value {
        let (status, json) = self.call(line, body).await;
        assert!(matches!(status, 200 | 204), "{line} gave {status}: {json}");
        json
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.ok(&format!("POST {path}"), body).await
    }

    /// Checks the status and a part of the message.
    pub async fn refuses(&self, line: &str, body: Value, status: u16, phrase: &str) {
        let (found, json) = self.call(line, body.clone()).await;
        let detail = json["detail"].as_str().unwrap_or_default();
        assert!(
            found == status && detail.contains(phrase),
            "{line} {body} gave {found}: {json}"
        );
    }

    pub async fn stream(&self, line: &str, body: Value) -> Events {
        Events::of(self.send(line, body).await).await
    }

    /// Reads `path` until `field` has the value.
    pub async fn until(&self, path: &str, field: &str, value: &str) {
        while self.get(path).await[field] != value {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

/// A test that would hang fails at the client's timeout.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(Duration::from_secs(90))
        .build()
        .unwrap()
}

pub async fn answer(response: Response) -> (u16, Value) {
    (
        response.status().as_u16(),
        serde_json::from_slice(&response.bytes().await.unwrap()).unwrap_or_default(),
    )
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sent {
    pub name: String,
    pub data: Value,
    pub id: Option<String>,
}

pub struct Events {
    /// The path of the run.
    pub run: String,
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn of(response: Response) -> Self {
        assert_eq!(response.status(), 200, "{}", response.text().await.unwrap());
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let run = response.headers()["content-location"]
            .to_str()
            .unwrap()
            .into();
        Self {
            run,
            response,
            unread: Vec::new(),
        }
    }

    pub async fn next(&mut self) -> Option<Sent> {
        let mut searched = 0;
        loop {
            let Some(end) = self.unread[searched..]
                .windows(2)
                .position(|pair| pair == b"\n\n")
            else {
                searched = self.unread.len().saturating_sub(1);
                self.unread
                    .extend_from_slice(&self.response.chunk().await.unwrap()?);
                continue;
            };
            let block = String::from_utf8(
                self.unread
                    .drain(..std::mem::take(&mut searched) + end + 2)
                    .collect(),
            )
            .unwrap();
            let field = |name: &str| {
                block
                    .lines()
                    .find_map(|line| line.strip_prefix(name))
                    .map(String::from)
            };
            if let Some(name) = field("event: ") {
                let data = serde_json::from_str(&field("data: ").unwrap()).unwrap();
                return Some(Sent {
                    name,
                    data,
                    id: field("id: "),
                });
            }
        }
    }

    /// Skips to the next event of this name.
    pub async fn find(&mut self, name: &str) -> Sent {
        loop {
            let event = self
                .next()
                .await
                .unwrap_or_else(|| panic!("the stream ended before `{name}`"));
            if event.name == name {
                return event;
            }
        }
    }

    pub async fn rest(mut self) -> Vec<Sent> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

pub fn names(events: &[Sent]) -> Vec<&str> {
    events.iter().map(|event| &*event.name).collect()
}

/// One field of each entry of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[field].clone())
        .collect()
}
