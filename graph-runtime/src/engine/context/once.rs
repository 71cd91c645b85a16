//! Side effects that are not repeated when a node starts over.

use super::Context;
use crate::state::probe::Codec;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

impl<D> Context<D> {
    /// Runs `effect` unless this task has already done so under `name`, and returns its stored result.
    ///
    /// It covers retries, pauses and restarts. An error is not stored, so a failed effect runs again. A
    /// crash between the effect and its record repeats it too; [`idempotency_key`](Self::idempotency_key)
    /// closes that gap. The name is what identifies the effect: in a loop, put the item in it.
    ///
    /// ```
    /// # use graph_runtime::prelude::*;
    /// # #[derive(State, Clone, Default)]
    /// # struct Order { receipt: String }
    /// # async fn charge_card(_key: &str) -> std::io::Result<String> { Ok("r-1".into()) }
    /// async fn pay(_: &Order, cx: &Context) -> Result<Update![Order: receipt]> {
    ///     let receipt = cx.once("charge", async { Ok(charge_card(&cx.idempotency_key()).await?) }).await?;
    ///     let _: bool = cx.interrupt(format!("Mail receipt {receipt}?")).await?;
    ///     Ok(Order::update().receipt(receipt))
    /// }
    /// ```
    pub async fn once<T>(&self, name: &str, effect: impl Future<Output = Result<T>>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        let (seat, scope) = (&self.seat, self.seat.scope());
        let fatal = |problem: String| Error::fatal(format!("`once({name:?})` {problem}"));
        let claim = format!("once {name}");
        if seat.count_use(&claim) > 0 {
            return Err(fatal("is already running; give each effect a name of its own".into()));
        }
        let _running = Running(self, &claim);
        if let Some(stored) = seat.ledger().once_result(&scope, name) {
            return Codec::SERDE
                .decode(&stored)
                .map_err(|error| fatal(format!("stored another type: {error}")));
        }
        let result = seat.see_through(effect).await?;
        let alive = seat.keep_alive();
        let stored =
            Codec::SERDE.to_bytes(&result).map_err(|error| fatal(format!("cannot be stored: {error}")))?;
        let saved = match seat.ledger().save_once(scope, name, stored) {
            Ok(()) => seat.ledger().flush().await,
            Err(error) => Err(error),
        };
        drop(alive);
        match saved {
            Ok(()) => Ok(result),
            Err(error) => Err(seat.halt(error.into()).await),
        }
    }
}

/// Holds an effect's name while it runs, so that two at once cannot both miss the stored result.
struct Running<'a, D: 'static>(&'a Context<D>, &'a str);

impl<D> Drop for Running<'_, D> {
    fn drop(&mut self) {
        self.0.seat.with_attempt(|attempt| attempt.names.remove(self.1));
    }
}
