//! Who may reach the server at all.

use crate::graphs::{Window, memory, start, start_with};
use crate::site::{Site, answer, client};
use axum::extract::ConnectInfo;
use graph_runtime::prelude::*;
use graph_runtime::server::{ServeError, Server};
use reqwest::Method;
use std::net::SocketAddr;
use tokio::net::TcpListener;

async fn status(site: &Site, path: &str, header: &str, value: &str) -> u16 {
    site.request(Method::GET, path)
        .header(header, value)
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

fn anyone(server: Server) -> Server {
    server.auth(async |_| Ok(Some("anyone".into())))
}

#[tokio::test]
async fn only_known_hosts_are_answered() {
    let (site, _) = start(&memory()).await;
    for path in ["/info", "/ok", "/inspector"] {
        for host in [
            "localhost",
            "LOCALHOST:80",
            "127.0.0.1:2024",
            "[::1]:2024",
            "[::1]",
        ] {
            assert_eq!(status(&site, path, "host", host).await, 200, "{host}");
        }
        for host in [
            "rebound.example",
            "localhost.example:80",
            "127.0.0.1.example",
            "192.0.2.1",
            "x@localhost",
            "",
        ] {
            assert_eq!(status(&site, path, "host", host).await, 403, "{host}");
        }
    }
    let (site, _) = start_with(&memory(), |server| {
        anyone(server).allow_host("agents.example")
    })
    .await;
    for (host, expected) in [
        ("agents.example:443", 200),
        ("192.0.2.1", 200),
        ("other.example", 403),
    ] {
        assert_eq!(
            status(&site, "/info", "host", host).await,
            expected,
            "{host}"
        );
    }
}

#[tokio::test]
async fn only_its_own_and_the_listed_origins_may_call() {
    let (site, _) = start_with(&memory(), |server| {
        server.allow_origin("http://localhost:3000/")
    })
    .await;
    let own = format!("http://{}", site.address);
    for (origin, expected) in [
        (&*own, 200),
        ("http://localhost:3000", 200),
        ("http://localhost:3001", 403),
        ("https://page.example", 403),
        ("null", 403),
    ] {
        assert_eq!(
            status(&site, "/info", "origin", origin).await,
            expected,
            "{origin}"
        );
    }
    for (origin, is_allowed) in [
        ("http://localhost:3000", true),
        ("https://page.example", false),
    ] {
        let preflight = site
            .request(Method::OPTIONS, "/threads")
            .header("origin", origin)
            .header("access-control-request-method", "POST");
        assert_eq!(
            preflight
                .send()
                .await
                .unwrap()
                .headers()
                .contains_key("access-control-allow-origin"),
            is_allowed
        );
    }
    let forged = site
        .request(Method::POST, "/threads")
        .header("origin", "https://page.example")
        .body("{}");
    assert_eq!(forged.send().await.unwrap().status(), 403);
    assert_eq!(site.post("/threads/count", json!({})).await, 0);
}

#[tokio::test]
async fn nothing_but_loopback_is_served_without_auth() {
    let server = || Server::new(InMemory::new());
    let error = server()
        .serve_on(TcpListener::bind("0.0.0.0:0").await.unwrap())
        .await
        .unwrap_err();
    assert!(
        matches!(error, ServeError::NeedsAuth { .. }) && error.to_string().contains("0.0.0.0"),
        "{error}"
    );
    assert!(matches!(
        server().allow_host("agents.example").start().await,
        Err(ServeError::NeedsAuth { .. })
    ));
}

#[tokio::test]
async fn a_mounted_router_answers_strangers_only_with_auth() {
    let stranger = ConnectInfo::<SocketAddr>("192.0.2.1:1".parse().unwrap());
    let server = || Server::new(InMemory::new()).graph("window", async |_| Ok(Window::new()));
    for (server, peer, expected) in [
        (server(), None, 403),
        (server(), Some(stranger), 403),
        (anyone(server()), Some(stranger), 200),
    ] {
        let mut app =
            axum::Router::new().nest("/teams/{team}", server.start().await.unwrap().router());
        if let Some(peer) = peer {
            app = app.layer(axum::Extension(peer));
        }
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "http://{}/teams/red/runs/wait",
            listener.local_addr().unwrap()
        );
        tokio::spawn(axum::serve(listener, app).into_future());
        let request = client()
            .post(url)
            .json(&json!({"assistant_id": "window", "input": {}}));
        let (status, body) = answer(request.send().await.unwrap()).await;
        assert_eq!(status, expected, "{body}");
    }
}

#[tokio::test]
async fn a_malformed_setting_stops_the_start() {
    let server = || anyone(Server::new(InMemory::new()));
    let window = async |_| Ok(Window::new());
    let cases = [
        (server().allow_origin("*"), "not an origin"),
        (server().allow_origin("localhost:3000"), "not an origin"),
        (
            server().allow_host("https://agents.example"),
            "not a host name",
        ),
        (server().graph("my agent", window), "cannot name a graph"),
        (server().graph("a", window).graph("a", window), "two graphs"),
    ];
    for (server, phrase) in cases {
        assert!(
            server
                .start()
                .await
                .unwrap_err()
                .to_string()
                .contains(phrase),
            "{phrase}"
        );
    }
}
