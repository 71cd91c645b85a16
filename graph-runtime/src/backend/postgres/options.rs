use std::time::Duration;

/// Settings for [`Postgres::connect_with`](super::Postgres::connect_with).
#[derive(Debug, Clone)]
pub struct PostgresOptions {
    pub(super) pool_size: usize,
    pub(super) connect_timeout: Duration,
    pub(super) statement_timeout: Duration,
    pub(super) retry_for: Duration,
    pub(super) ca_pem: Option<Vec<u8>>,
}

impl Default for PostgresOptions {
    fn default() -> Self {
        Self {
            pool_size: 16,
            connect_timeout: Duration::from_secs(10),
            statement_timeout: Duration::from_secs(30),
            retry_for: Duration::from_secs(15),
            ca_pem: None,
        }
    }
}

impl PostgresOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most connections to open, 16 by default. Renewals of claims have up to two more to themselves.
    pub fn pool_size(mut self, connections: usize) -> Self {
        self.pool_size = connections.max(1);
        self
    }

    /// How long opening a connection may take, 10 seconds by default. The URL's `connect_timeout` comes first.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// How long a statement may take, and may wait for a free connection: 30 seconds each by default.
    pub fn statement_timeout(mut self, timeout: Duration) -> Self {
        self.statement_timeout = timeout;
        self
    }

    /// How long a call keeps trying after a lost connection: 15 seconds by default, and 5 minutes at most.
    pub fn retry_for(mut self, duration: Duration) -> Self {
        self.retry_for = duration.min(Duration::from_secs(300));
        self
    }

    /// Trusts only these PEM certificates, and requires TLS unless the URL has `sslmode=disable`.
    pub fn ca_pem(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.ca_pem = Some(pem.into());
        self
    }
}
