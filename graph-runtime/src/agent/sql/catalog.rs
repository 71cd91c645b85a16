//! Which tables there are, and what they look like.

use super::{Goal, Limits, SqlDatabase, SqlError};

const MAX_TABLES: usize = 100_000;
const SAMPLE_VALUE_BYTES: usize = 100;

struct Table {
    name: String,
    /// Quoted by the database, so it is safe in a query.
    in_sql: String,
    number: i64,
}

impl SqlDatabase {
    /// The tables and views that can be read, each spelled as a query needs it.
    pub async fn tables(&self) -> Result<Vec<String>, SqlError> {
        Ok(self
            .catalog()
            .await?
            .into_iter()
            .map(|table| table.in_sql)
            .collect())
    }

    /// The definitions of these tables, each with a few of its rows. A name means what it would in a query.
    ///
    /// # Errors
    ///
    /// [`SqlError::NoSuchTable`] if a name matches no table or view.
    pub async fn schema(&self, tables: &[impl AsRef<str>]) -> Result<String, SqlError> {
        let mut text = String::new();
        for name in tables {
            if text.len() > self.limits.bytes {
                break;
            }
            let table = self.find(name.as_ref()).await?;
            let definition = self
                .read_catalog(&self.engine.definition_query(table.number))
                .await?;
            text += &format!(
                "{};\n{}\n",
                definition.concat().join(";\n"),
                self.sample(&table).await?
            );
        }
        Ok(self.capped(text.trim_end(), "ask for fewer tables"))
    }

    pub(super) fn capped(&self, text: &str, advice: &str) -> String {
        if text.len() <= self.limits.bytes {
            return text.into();
        }
        format!(
            "{}\n(cut: {advice})",
            &text[..text.floor_char_boundary(self.limits.bytes)]
        )
    }

    async fn sample(&self, table: &Table) -> Result<String, SqlError> {
        if self.sample_rows == 0 {
            return Ok(String::new());
        }
        let sql = format!("SELECT * FROM {} LIMIT {}", table.in_sql, self.sample_rows);
        let limits = Limits {
            cell_bytes: self.limits.cell_bytes.min(SAMPLE_VALUE_BYTES),
            ..self.limits
        };
        match self.run(&sql, Goal::Fetch, limits).await {
            Ok(rows) => Ok(format!("Sample rows:\n{rows}\n")),
            // The definition is still of use when a view is slow or some columns are off limits.
            Err(error @ (SqlError::Rejected(_) | SqlError::TimedOut(_))) => {
                Ok(format!("No sample rows: {error}\n"))
            }
            Err(error) => Err(error),
        }
    }

    /// The database has the first say. Failing that, a name may lack the quotes that a query would need.
    async fn find(&self, name: &str) -> Result<Table, SqlError> {
        if let Some(sql) = self.engine.lookup_query(name) {
            match self.read_tables(&sql).await.map(|mut tables| tables.pop()) {
                Ok(Some(table)) => return Ok(table),
                // Postgres rejects a name that is malformed, or in a schema that is off limits.
                Ok(None) | Err(SqlError::Rejected(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let alike = self
            .catalog()
            .await?
            .into_iter()
            .filter(|table| table.name.eq_ignore_ascii_case(name));
        alike
            .min_by_key(|table| table.name != name)
            .ok_or_else(|| SqlError::NoSuchTable(name.into()))
    }

    async fn catalog(&self) -> Result<Vec<Table>, SqlError> {
        self.read_tables(&self.engine.tables_query()).await
    }

    async fn read_tables(&self, sql: &str) -> Result<Vec<Table>, SqlError> {
        let table = |row: Vec<String>| {
            let [name, in_sql, number] = row.try_into().ok()?;
            Some(Table {
                name,
                in_sql,
                number: number.parse().ok()?,
            })
        };
        Ok(self
            .read_catalog(sql)
            .await?
            .into_iter()
            .filter_map(table)
            .collect())
    }

    async fn read_catalog(&self, sql: &str) -> Result<Vec<Vec<String>>, SqlError> {
        let limits = Limits {
            rows: MAX_TABLES,
            bytes: 64 << 20,
            cell_bytes: 1 << 20,
            ..self.limits
        };
        let found = self.run(sql, Goal::Fetch, limits).await?;
        if found.has_more {
            return Err(SqlError::Rejected(format!(
                "the database has more than {MAX_TABLES} tables"
            )));
        }
        Ok(found
            .rows
            .into_iter()
            .map(|row| row.into_iter().flatten().collect())
            .collect())
    }
}
