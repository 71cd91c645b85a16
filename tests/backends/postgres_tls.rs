//! Each `sslmode` encrypts and verifies as it says. The server's certificate is for `localhost` only.

use graph_runtime::{Postgres, PostgresOptions};

use crate::postgres::{client, fresh_url, pooled, variable};

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS: set GRAPH_TEST_POSTGRES and GRAPH_TEST_POSTGRES_CA"]
async fn sslmode_decides_encryption_and_verification() {
    let url = fresh_url().await;
    let observer = client(&url).await;
    let ca = variable("GRAPH_TEST_POSTGRES_CA");
    let cases = [
        ("127.0.0.1", "sslmode=disable", Ok(false)),
        ("127.0.0.1", "", Ok(true)),
        ("127.0.0.1", "sslmode=no-verify", Ok(true)),
        ("localhost", "sslmode=require", Err("UnknownIssuer")),
        (
            "localhost",
            "sslmode=verify-full&sslrootcert=system",
            Err("UnknownIssuer"),
        ),
        (
            "localhost",
            "sslmode=require&sslrootcert=CA&channel_binding=require",
            Ok(true),
        ),
        ("localhost", "sslmode=verify-full&sslrootcert=CA", Ok(true)),
        (
            "127.0.0.1",
            "sslmode=verify-full&sslrootcert=CA",
            Err("not valid for name"),
        ),
        ("127.0.0.1", "sslrootcert=CA", Err("not valid for name")),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=CA", Ok(true)),
        ("127.0.0.1", "sslmode=verify-ca", Err("needs sslrootcert")),
        (
            "localhost",
            "sslrootcert=CA.missing",
            Err("cannot read sslrootcert"),
        ),
    ];
    for (index, (host, parameters, wanted)) in cases.into_iter().enumerate() {
        let (name, parameters) = (format!("case{index}"), parameters.replace("CA", &ca));
        let url = format!(
            "{}?application_name={name}&{parameters}",
            url.replace("127.0.0.1", host)
        );
        match (Postgres::connect(url).await, wanted) {
            (Ok(_open), Ok(encrypted)) => {
                let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
                assert_eq!(
                    observer
                        .query_one(sql, &[&name])
                        .await
                        .unwrap()
                        .get::<_, bool>(0),
                    encrypted,
                    "{name}"
                );
            }
            (Err(error), Err(reason)) => {
                assert!(error.to_string().contains(reason), "{parameters}: {error}")
            }
            (outcome, _) => panic!("{host} with {parameters}: {outcome:?}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL with TLS and PgBouncer without: source .ci/postgres.sh"]
async fn a_ca_in_the_options_is_trusted_and_makes_tls_required() {
    let url = fresh_url().await;
    let options =
        PostgresOptions::new().ca_pem(std::fs::read(variable("GRAPH_TEST_POSTGRES_CA")).unwrap());
    Postgres::connect_with(url.replace("127.0.0.1", "localhost"), options.clone())
        .await
        .unwrap();

    let error = Postgres::connect_with(pooled(&url), options)
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("does not support TLS") && error.contains("set sslmode"),
        "{error}"
    );
    let error = Postgres::connect_with(&url, PostgresOptions::new().ca_pem("junk"))
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("no PEM certificate"), "{error}");
}
