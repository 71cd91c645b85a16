//! The `worker` example works as its instructions say.

use crate::cluster::*;
use crate::dev_server::DevServer;
use std::path::Path;
use tokio::process::Command;

scenario!(
    #[patience = 4]
    async fn the_example_ships_an_order_once_however_often_it_is_placed() {
        let mut build = Command::new(env!("CARGO"));
        build
            .args([
                "build",
                "--quiet",
                "--features=temporal",
                "--example=worker",
            ])
            .args(cfg!(feature = "full").then_some("--features=full"))
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        assert!(build.status().await.unwrap().success());
        // It uses the default task queue, which another run of these tests might share.
        let (temporal, address) = (DevServer::new().await, Address::new(ENDLESS_LEASE).await);
        let example = || {
            let mut command = Command::new(
                Path::new(env!("CARGO_TARGET_TMPDIR"))
                    .with_file_name("debug")
                    .join("examples/worker"),
            );
            command
                .env_clear()
                .env("DATABASE_URL", &address.postgres)
                .env("TEMPORAL_ADDRESS", &temporal.address);
            command
                .stdout(std::process::Stdio::piped())
                .kill_on_drop(true);
            command
        };
        let order = async || {
            String::from_utf8(
                example()
                    .args(["order", "17"])
                    .output()
                    .await
                    .unwrap()
                    .stdout,
            )
            .unwrap()
        };

        let mut worker = example().spawn().unwrap();
        let told = order().await;
        let shipped = format!(
            "approved by the example\nshipping, in process {}\n",
            worker.id().unwrap()
        );
        assert!(
            told.contains("Who approves 3 items?") && told.ends_with(&shipped),
            "{told}"
        );
        worker.kill().await.unwrap();
        assert_eq!(order().await, told);
    }
);
