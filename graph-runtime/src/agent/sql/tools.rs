//! A database's operations as tools.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::SqlDatabase;
use crate::Result;
use crate::agent::Tool;
use crate::model::{Content, ToolCall, ToolSpec};

/// One of the tools of a [`SqlDatabase`].
#[derive(Clone, Debug)]
pub struct SqlTool {
    database: SqlDatabase,
    operation: Operation,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    ListTables,
    Schema,
    Check,
    Query,
}

#[derive(Deserialize, JsonSchema)]
struct Tables {
    /// The tables' names.
    tables: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// One SELECT statement.
    query: String,
}

impl SqlDatabase {
    /// The tools `sql_list_tables`, `sql_schema`, `sql_check` and `sql_query`, in that order.
    pub fn tools(&self) -> [SqlTool; 4] {
        use Operation::*;
        [ListTables, Schema, Check, Query].map(|operation| SqlTool {
            database: self.clone(),
            operation,
        })
    }
}

#[async_trait]
impl Tool for SqlTool {
    fn spec(&self) -> ToolSpec {
        let (dialect, rows) = (self.database.dialect(), self.database.limits.rows);
        match self.operation {
            Operation::ListTables => ToolSpec::new(
                "sql_list_tables",
                "Lists the database's tables and views.",
                json!({}),
            ),
            Operation::Schema => ToolSpec::of::<Tables>(
                "sql_schema",
                "Shows the columns and keys of tables, with sample rows.",
            ),
            Operation::Check => ToolSpec::of::<Query>(
                "sql_check",
                format!("Checks the syntax and names of a {dialect} query, without running it."),
            ),
            Operation::Query => ToolSpec::of::<Query>(
                "sql_query",
                format!("Runs a read-only {dialect} query, and returns up to {rows} rows as CSV."),
            ),
        }
    }

    async fn call(&self, call: &ToolCall) -> Result<Content> {
        let database = &self.database;
        let text = match self.operation {
            Operation::ListTables => match &database.tables().await?[..] {
                [] => "(no tables)".into(),
                tables => {
                    database.capped(&tables.join("\n"), "query the catalog for the other tables")
                }
            },
            Operation::Schema => match &call.parse_arguments::<Tables>()?.tables[..] {
                [] => return Err("name at least one table".into()),
                tables => database.schema(tables).await?,
            },
            Operation::Check => {
                database
                    .check(&call.parse_arguments::<Query>()?.query)
                    .await?;
                "The query is valid.".into()
            }
            Operation::Query => database
                .query(&call.parse_arguments::<Query>()?.query)
                .await?
                .to_string(),
        };
        Ok(text.into())
    }
}
