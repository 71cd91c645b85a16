//! A loopback provider of Chat Completions, which begins each reply at once and then writes at a steady rate.

use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

pub const TOKENS: usize = 100;
pub const TOKEN: &str = "tok ";
const BETWEEN_TOKENS: Duration = Duration::from_millis(20);

/// Returns its URL.
pub fn start() -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket));
        }
    });
    url
}

async fn serve(socket: TcpStream) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let mut socket = BufReader::new(socket);
    let chunk = |text: String| format!("{:x}\r\n{text}\r\n", text.len());
    let event =
        |choice: &str| format!("data: {{\"id\":\"c\",\"choices\":[{{\"index\":0,{choice}}}]}}\n\n");
    let token = chunk(event(&format!(r#""delta":{{"content":"{TOKEN}"}}"#)));
    let head =
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
    let end =
        chunk(event(r#""delta":{},"finish_reason":"stop""#) + "data: [DONE]\n\n") + "0\r\n\r\n";
    while let Some(length) = read_head(&mut socket).await? {
        socket.read_exact(&mut vec![0; length]).await?;
        socket.write_all([head, &token].concat().as_bytes()).await?;
        let began = tokio::time::Instant::now();
        for number in 1..TOKENS as u32 {
            tokio::time::sleep_until(began + BETWEEN_TOKENS * number).await;
            socket.write_all(token.as_bytes()).await?;
        }
        socket.write_all(end.as_bytes()).await?;
    }
    Ok(())
}

/// The length of the body, or `None` if the connection is closed.
async fn read_head(socket: &mut BufReader<TcpStream>) -> std::io::Result<Option<usize>> {
    let mut length = None;
    let mut line = String::new();
    while socket.read_line(&mut line).await? > "\r\n".len() {
        let stated = line.strip_prefix("content-length: ");
        length = length.or(stated.and_then(|length| length.trim().parse().ok()));
        line.clear();
    }
    Ok(length)
}
