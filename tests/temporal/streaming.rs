//! Any replica streams any run.

use crate::cluster::*;
use crate::graphs::*;
use crate::postgres;
use crate::process::Process;
use crate::site::{Events, Sent, Site, names};
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use reqwest::Method;
use serde_json::Value;
use std::sync::Arc;

/// What a front end shows: the node and the text of each message, by its id.
#[derive(Default)]
struct Screen(Vec<(Value, String, String)>);

impl Screen {
    fn show(&mut self, event: &Sent) {
        let (message, node) = (&event.data[0], &event.data[1]["langgraph_node"]);
        let known = self.0.iter().position(|(id, ..)| *id == message["id"]);
        match (message["type"].as_str(), known) {
            _ if event.name != "messages" => {}
            (Some("remove"), _) => _ = self.0.remove(known.unwrap()),
            (_, Some(known)) => self.0[known].2 += message["content"].as_str().unwrap(),
            (_, None) => {
                self.0.push((
                    message["id"].clone(),
                    node.as_str().unwrap().into(),
                    String::new(),
                ));
                self.show(event);
            }
        }
    }

    fn said_by(&self, node: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(_, own, _)| own == node)
            .map(|(.., text)| &**text)
            .collect()
    }

    /// Reads until `speak` waits at its gate, and the other nodes have said everything.
    async fn read_to_gate(&mut self, events: &mut Events) -> Sent {
        loop {
            let event = events.next().await.unwrap();
            self.show(&event);
            if self.said_by("speak") == [WORDS[..2].concat()]
                && self.said_by("aside") == [WORDS.concat()]
            {
                return event;
            }
        }
    }
}

async fn rejoin(site: &Site, run: &str, last_event: &str) -> Events {
    let request = site
        .request(Method::GET, &format!("{run}/stream"))
        .header("last-event-id", last_event);
    Events::of(request.send().await.unwrap()).await
}

scenario!(
    async fn two_replicas_behind_a_pooler_stream_one_runs_tokens_as_they_come() {
        let direct = Address::new(ENDLESS_LEASE).await;
        let cluster = Cluster::at(Address {
            postgres: postgres::pooled(&direct.postgres),
            ..direct
        })
        .await;
        let (_worker, one, other) = (
            cluster.start_worker().await,
            cluster.replica().await,
            cluster.replica().await,
        );

        let mut starter = one
            .stream(
                "POST /threads/t/runs/stream",
                cluster.request("talk", "a", &["messages-tuple"]),
            )
            .await;
        let mut screen = Screen::default();
        screen.read_to_gate(&mut starter).await;
        let joiner = other
            .stream(&format!("GET {}/stream", starter.run), Value::Null)
            .await;
        cluster.open("a");

        starter
            .rest()
            .await
            .iter()
            .for_each(|event| screen.show(event));
        assert_eq!(
            ["greet", "aside", "speak"].map(|node| screen.said_by(node).join("|")),
            [(); 3].map(|()| WORDS.concat())
        );
        let (mut screen, joined) = (Screen::default(), joiner.rest().await);
        joined.iter().for_each(|event| screen.show(event));
        assert_eq!(screen.said_by("speak"), [WORDS[2..].concat()]);
        assert_eq!(joined.last().unwrap().data["status"], "success");
    }
);

scenario!(
    async fn a_starter_gets_every_event_that_a_local_server_would_send() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let _worker = cluster.start_worker().await;
        let local = Site::start(add_to(Server::new(InMemory::new()), Arc::new(drop))).await;
        let mut told = Vec::new();
        for site in [local, cluster.replica().await] {
            let mut request = cluster.request("counter", "a", &["values", "updates"]);
            request["input"]["count_to"] = json!(200);
            let events = site
                .stream("POST /threads/t/runs/stream", request)
                .await
                .rest()
                .await;
            assert_eq!(events.len(), 403);
            told.push(events[1..events.len() - 1].to_vec());
        }
        assert!(told[0] == told[1]);
        assert!(cluster.number("SELECT count(*) FROM graph_frames").await < 401);
    }
);

scenario!(
    async fn a_replica_streams_a_typed_clients_run_in_the_modes_that_a_joiner_asks_for() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let (_worker, site) = (cluster.start_worker().await, cluster.replica().await);
        let run = cluster
            .client
            .thread::<Ticker>("ticker", "t")
            .start(cluster.gated("a"))
            .await
            .unwrap();
        cluster.witness.sees("a tick", 1).await;
        assert_eq!(cluster.number("SELECT count(*) FROM graph_frames").await, 0);

        let mut events = site
            .stream(
                &format!("GET /threads/t/runs/{}/stream?stream_mode=custom", run.id()),
                Value::Null,
            )
            .await;
        assert_eq!(events.find("custom").await.data, "tick");
        cluster.open("a");
        assert_eq!(events.rest().await.pop().unwrap().data["status"], "success");
    }
);

scenario!(
    async fn a_failover_takes_back_the_lost_attempts_tokens_and_no_others() {
        let cluster = Cluster::new(SHORT_LEASE).await;
        let (doomed, site) = (Process::start(&cluster), cluster.replica().await);
        let mut events = site
            .stream(
                "POST /threads/t/runs/stream",
                cluster.request("talk", "a", &["messages-tuple"]),
            )
            .await;
        let mut screen = Screen::default();
        screen.read_to_gate(&mut events).await;
        let thread = cluster.client.thread::<Talk>("talk", "t");
        eventually("`aside` to be saved", async || {
            (thread.state().await.unwrap().next == ["speak"]).then_some(())
        })
        .await;
        doomed.kill().await;

        cluster.open("a");
        let _heir = cluster.start_worker().await;
        events
            .rest()
            .await
            .iter()
            .for_each(|event| screen.show(event));
        assert_eq!(
            ["greet", "aside", "speak"].map(|node| screen.said_by(node).join("|")),
            [(); 3].map(|()| WORDS.concat())
        );
        let shown: Vec<_> = screen
            .0
            .iter()
            .map(|(id, ..)| id.as_str().unwrap())
            .collect();
        assert!(
            thread
                .state()
                .await
                .unwrap()
                .values
                .messages
                .iter()
                .all(|message| shown.contains(&message.id()))
        );
    }
);

scenario!(
    async fn a_resumable_stream_goes_on_at_another_replica_until_its_events_expire() {
        let cluster = Cluster::new(SHORT_LEASE * 2).await;
        let (_worker, one, other) = (
            cluster.start_worker().await,
            cluster.replica().await,
            cluster.replica().await,
        );
        let mut request = cluster.request("talk", "a", &["messages-tuple"]);
        request["stream_resumable"] = json!(true);
        let mut events = one.stream("POST /threads/t/runs/stream", request).await;
        let (run, mut screen) = (events.run.clone(), Screen::default());
        let last_event = screen.read_to_gate(&mut events).await.id.unwrap();
        drop(events);
        cluster.open("a");
        other.until(&run, "status", "success").await;

        rejoin(&other, &run, &last_event)
            .await
            .rest()
            .await
            .iter()
            .for_each(|event| screen.show(event));
        assert_eq!(screen.said_by("speak"), [WORDS.concat()]);

        let aged = "WITH aged AS (UPDATE graph_frames SET expires_at = expires_at - 600000 RETURNING 1) SELECT count(*) FROM aged";
        assert!(cluster.number(aged).await > 0);
        eventually("the sweep", async || {
            (cluster.number("SELECT count(*) FROM graph_frames").await == 0).then_some(())
        })
        .await;
        assert_eq!(
            names(&rejoin(&other, &run, &last_event).await.rest().await),
            ["gap", "end"]
        );
    }
);

scenario!(
    async fn sixty_open_streams_share_their_queries() {
        let cluster = Cluster::new(ENDLESS_LEASE).await;
        let site = cluster.replica().await;
        let mut streams = Vec::new();
        for number in 0..60 {
            let request = cluster.request("steps", "a", &["updates"]);
            streams.push(
                site.stream(&format!("POST /threads/{number}/runs/stream"), request)
                    .await,
            );
        }

        // The lock holds up every query about runs, so that they can be counted.
        let locker = postgres::client(&cluster.address.postgres).await;
        locker
            .batch_execute("BEGIN; LOCK graph_runs")
            .await
            .unwrap();
        let blocked = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a query", async || {
            (cluster.number(blocked).await > 0).then_some(())
        })
        .await;
        tokio::time::sleep(SHORT_LEASE / 10).await;
        assert_eq!(cluster.number(blocked).await, 1);
        locker.batch_execute("COMMIT").await.unwrap();

        cluster.open("a");
        let _worker = cluster.start_worker().await;
        for events in streams {
            assert_eq!(
                names(&events.rest().await),
                ["metadata", "updates", "updates", "updates", "end"]
            );
        }
    }
);
