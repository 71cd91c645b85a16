//! An HTTP client that does as little as it can, since it shares the cores with the server.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

pub struct Connection {
    socket: BufReader<TcpStream>,
    line: String,
    /// What has been read of the last response.
    pub body: Vec<u8>,
}

impl Connection {
    pub async fn open(port: u16) -> Self {
        let socket = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        socket.set_nodelay(true).unwrap();
        Self {
            socket: BufReader::new(socket),
            line: String::new(),
            body: Vec::new(),
        }
    }

    /// Reads the whole response.
    pub async fn call(&mut self, line: &str, body: &str) -> &str {
        match self.send(line, body).await {
            Some(length) => self.read(length).await,
            None => while self.chunk().await {},
        }
        self.text()
    }

    /// Reads only the response's head, and returns its length unless it is chunked.
    pub async fn send(&mut self, line: &str, body: &str) -> Option<usize> {
        let request = format!(
            "{line} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.socket.write_all(request.as_bytes()).await.unwrap();
        self.body.clear();
        assert_eq!(self.next_line().await, "HTTP/1.1 200 OK", "{line}");
        let mut length = None;
        while let header = self.next_line().await
            && !header.is_empty()
        {
            length = length.or(header
                .strip_prefix("content-length: ")
                .map(|length| length.parse().unwrap()));
        }
        length
    }

    /// False at the end of the response.
    pub async fn chunk(&mut self) -> bool {
        let length = usize::from_str_radix(self.next_line().await, 16).unwrap();
        self.read(length).await;
        self.next_line().await;
        length > 0
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }

    async fn read(&mut self, length: usize) {
        let start = self.body.len();
        self.body.resize(start + length, 0);
        self.socket
            .read_exact(&mut self.body[start..])
            .await
            .unwrap();
    }

    async fn next_line(&mut self) -> &str {
        self.line.clear();
        self.socket.read_line(&mut self.line).await.unwrap();
        self.line.trim_end()
    }
}

/// The body of a request for a run, with these messages from the user.
pub fn run<T: AsRef<str>>(texts: impl IntoIterator<Item = T>, modes: &[&str]) -> String {
    let messages: Vec<Value> = texts
        .into_iter()
        .map(|text| json!({"role": "user", "content": text.as_ref()}))
        .collect();
    let mut request = json!({"assistant_id": "agent", "input": {"messages": messages}, "if_not_exists": "create"});
    if !modes.is_empty() {
        request["stream_mode"] = json!(modes);
    }
    request.to_string()
}
