//! A loopback proxy in front of the test server, which can lose an answer or refuse to connect.

#![allow(dead_code, reason = "each test binary uses its own part")]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};

/// The server's last message for a statement: it is idle, so it has committed.
const READY_FOR_QUERY: &[u8] = b"Z\0\0\0\x05I";

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    lag: Duration,
    trap: Mutex<Option<Trap>>,
    is_up: watch::Sender<bool>,
}

struct Trap {
    text: &'static str,
    sprung: oneshot::Sender<()>,
}

impl Proxy {
    pub async fn start(url: &str) -> Self {
        Self::with_lag(url, Duration::ZERO).await
    }

    /// Each request reaches the server this much later.
    pub async fn with_lag(url: &str, lag: Duration) -> Self {
        let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url =
            url.replace(&server, &listener.local_addr().unwrap().to_string()) + "?sslmode=disable";
        let shared = Arc::new(Shared {
            lag,
            trap: Mutex::default(),
            is_up: watch::Sender::new(true),
        });
        let proxy = Self {
            url,
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(
                    client,
                    TcpStream::connect(&server).await.unwrap(),
                    shared.clone(),
                ));
            }
        });
        proxy
    }

    /// While down, all connections are cut, old and new.
    pub fn set_up(&self, is_up: bool) {
        self.shared.is_up.send_replace(is_up);
    }

    /// Lets the next statement with `text` in it commit, and goes down in place of passing on the answer.
    pub fn go_down_after(&self, text: &'static str) -> oneshot::Receiver<()> {
        let (sprung, receiver) = oneshot::channel();
        *self.shared.trap.lock().unwrap() = Some(Trap { text, sprung });
        receiver
    }
}

async fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    shared: Arc<Shared>,
) -> std::io::Result<()> {
    let mut is_up = shared.is_up.subscribe();
    let (mut request, mut answer) = (Vec::new(), Vec::new());
    let mut caught = None;
    loop {
        tokio::select! {
            biased;
            () = async { drop(is_up.wait_for(|is_up| !is_up).await) } => return Ok(()),
            read = client.read_buf(&mut request) => {
                if read? == 0 {
                    return Ok(());
                }
                let text = String::from_utf8_lossy(&request);
                caught = caught.or_else(|| shared.trap.lock().unwrap().take_if(|trap| text.contains(trap.text)));
                if !shared.lag.is_zero() {
                    tokio::time::sleep(shared.lag).await;
                }
                server.write_all(&request).await?;
                request.clear();
                request.reserve(1 << 16);
            }
            read = server.read_buf(&mut answer) => {
                if read? == 0 {
                    return Ok(());
                }
                if caught.is_none() {
                    client.write_all(&answer).await?;
                    answer.clear();
                } else if let Some(trap) = caught.take_if(|_| answer.ends_with(READY_FOR_QUERY)) {
                    shared.is_up.send_replace(false);
                    trap.sprung.send(()).ok();
                }
            }
        }
    }
}
