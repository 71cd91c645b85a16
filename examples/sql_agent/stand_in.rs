//! Plays the model for one question, with the slips that a real one makes. The figures come from the database.

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;

pub const QUESTION: &str = "Which sales agent made the most in sales in 2009?";

const WRONG_QUERY: &str =
    "SELECT SupportRepId, sum(Amount) FROM Invoice JOIN Customer USING (CustomerId)";
const QUERY: &str = "SELECT FirstName || ' ' || LastName AS agent, round(sum(Total), 2) AS sales \
    FROM Invoice JOIN (SELECT CustomerId, SupportRepId FROM Customer) AS c USING (CustomerId) \
    JOIN Employee ON EmployeeId = SupportRepId \
    WHERE InvoiceDate >= '2009-01-01' AND InvoiceDate < '2010-01-01' \
    GROUP BY EmployeeId ORDER BY sales DESC LIMIT 1";

pub fn model() -> Scripted {
    Scripted::from_fn(|request| {
        let last = request
            .messages
            .last()
            .map(Message::text)
            .unwrap_or_default();
        match request.tools[0].name.as_str() {
            "sql_schema" => call(
                "sql_schema",
                json!({"tables": ["Employee", "Customer", "Invoice"]}),
            ),
            "sql_query" => call(
                "sql_query",
                json!({"query": last.trim_start_matches("Query: ")}),
            ),
            _ => write(request, &last),
        }
    })
}

fn write(request: &Request<'_>, result: &str) -> ScriptedReply {
    let submit = |answer: &str| call("submit_answer", json!({"answer": answer}));
    if !request
        .messages
        .iter()
        .any(|message| message.role() == Role::User && message.text().contains("2009"))
    {
        return submit(&format!(
            "The script knows only {QUESTION:?} Set GRAPH_MODEL to ask anything else."
        ));
    }
    match request
        .messages
        .iter()
        .filter(|message| message.name() == Some("sql_query"))
        .count()
    {
        0 => call("sql_query", json!({"query": WRONG_QUERY})),
        1 => say(WRONG_QUERY),
        2 => say(QUERY),
        _ => match result
            .strip_prefix("agent,sales\n")
            .and_then(|row| row.rsplit_once(','))
        {
            Some((agent, sales)) => submit(&format!(
                "The top sales agent of 2009 is {agent}, with {sales}."
            )),
            None => submit("This database does not say who sold the most in 2009."),
        },
    }
}
