//! Answers a question about a database, which the model can read and cannot change.
//!
//! `cargo run --example sql_agent [DATABASE] QUESTION`. The database is a SQLite file or, with the `postgres`
//! feature, a `postgres://` URL. Without one it uses a small sample.

mod stand_in;
#[path = "../support/mod.rs"]
mod support;

use futures::TryStreamExt;
use graph_runtime::agent::SqlDatabase;
use graph_runtime::model::ToolCall;
use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Inquiry {
    #[reducer(messages)]
    messages: Vec<Message>,
    answer: Option<String>,
}

type Results = Update![Inquiry: messages];

/// Each stage has its own tool, so a call to any other goes back to the model as an error.
struct Deps {
    model: Model,
    dialect: &'static str,
    list: ToolNode<Deps, Results>,
    schema: ToolNode<Deps, Results>,
    query: ToolNode<Deps, Results>,
    submit: ToolNode<Deps, Update![Inquiry]>,
}

/// Gives the user the final answer, once a query's result supports it.
#[tool]
fn submit_answer(answer: String) -> Update![Inquiry: answer] {
    Inquiry::update().answer(Some(answer))
}

fn ask_for_tables(_: &Inquiry) -> Results {
    Inquiry::update().messages([Message::assistant(ToolCall::new("sql_list_tables", "{}"))])
}

async fn list_tables(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    cx.list.run(inquiry, cx).await
}

async fn choose_tables(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    let task = Message::system("Fetch the schemas of all tables that the question may need.");
    let model = cx
        .model
        .bind_tools(&cx.schema)
        .with_tool_choice(ToolChoice::Required);
    let reply = model
        .invoke(Prompt::new(&inquiry.messages).preceded_by(task))
        .await?;
    // Some servers take a tool choice as a hint.
    Ok(Inquiry::update().messages(Some(reply).filter(Message::has_tool_calls)))
}

async fn fetch_schemas(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    cx.schema.run(inquiry, cx).await
}

async fn write_query(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    let task = Message::system(format!(
        "Answer the question from a {} database. To run a query, reply with its SQL alone, as text. If it \
         fails, write a better one. When the results answer the question, or nothing can, call submit_answer.",
        cx.dialect
    ));
    let reply = cx
        .model
        .bind_tools(&cx.submit)
        .invoke(Prompt::new(&inquiry.messages).preceded_by(task))
        .await?;
    Ok(Inquiry::update().messages([reply]))
}

/// Replaces the draft with a call to the query tool.
async fn check_query(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    let draft = inquiry
        .messages
        .last()
        .ok_or("there is no query to check")?;
    let task = Message::system(format!(
        "Check this {} query for mistakes, such as NOT IN with nulls, an off-by-one range or a join on the \
         wrong columns. Correct any, and run it.",
        cx.dialect
    ));
    let model = cx
        .model
        .bind_tools(&cx.query)
        .with_tool_choice(ToolChoice::named("sql_query"));
    let mut checked = model
        .invoke([task, Message::user(format!("Query: {}", draft.text()))])
        .await?;
    if !checked.has_tool_calls() {
        checked = Message::assistant(ToolCall::new("sql_query", json!({"query": draft.text()})));
    }
    Ok(Inquiry::update().messages([checked.with_id(draft.id())]))
}

async fn run_query(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Results> {
    cx.query.run(inquiry, cx).await
}

async fn submit(inquiry: &Inquiry, cx: &Context<Deps>) -> Result<Update![Inquiry]> {
    cx.submit.run(inquiry, cx).await
}

graph! {
    SqlAgent<Inquiry, Deps> {
        node ask_for_tables, list_tables, choose_tables, fetch_schemas;
        node write_query, check_query, run_query, submit;

        START -> ask_for_tables -> list_tables -> choose_tables;
        choose_tables -> match has_tool_calls { true => fetch_schemas, false => write_query };
        fetch_schemas -> write_query;
        write_query -> match has_tool_calls { true => submit, false => check_query };
        check_query -> run_query -> write_query;
        submit -> match |inquiry| inquiry.answer.is_some() { true => END, false => write_query };
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let sample = tempfile::NamedTempFile::new()?;
    let (database, question) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        #[cfg(feature = "postgres")]
        [url, question] if url.contains("://") => {
            (SqlDatabase::postgres(url).await?, question.clone())
        }
        [path, question] if !path.contains("://") => {
            (SqlDatabase::sqlite(path).await?, question.clone())
        }
        [_, _] => return Err("a database URL needs `--features postgres`".into()),
        [question] => {
            rusqlite::Connection::open(&sample)?.execute_batch(include_str!("sample.sql"))?;
            (SqlDatabase::sqlite(&sample).await?, question.clone())
        }
        _ => {
            return Err(format!(
                "usage: sql_agent [DATABASE] QUESTION, such as {:?}",
                stand_in::QUESTION
            )
            .into());
        }
    };

    let [list, schema, _check, query] = database.tools();
    let agent = SqlAgent::new(Deps {
        model: support::model_or(stand_in::model())?,
        dialect: database.dialect(),
        list: ToolNode::new(list)?,
        schema: ToolNode::new(schema)?,
        query: ToolNode::new(query)?,
        submit: ToolNode::new(tools![submit_answer])?,
    });

    let mut events = agent
        .with_step_limit(50)
        .stream(Inquiry::update().messages([Message::user(question)]));
    while let Some(event) = events.try_next().await? {
        match event {
            Event::Update { update, .. } => update
                .new_messages()
                .for_each(|message| println!("{message}")),
            Event::Done(inquiry) => println!("\n{}", inquiry.answer.unwrap_or_default()),
            _ => {}
        }
    }
    Ok(())
}
