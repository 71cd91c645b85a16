//! Searching the store. SQL narrows the rows down; `Search::matches` decides, as it does on every backend.

use serde_json::Value;

use super::items::{ITEM_COLUMNS, LIVE, address, item};
use super::{Database, Statement, namespace};
use crate::checkpoint::StorageError;
use crate::store::{Comparison, Filter, Item, Namespace, SAMPLES_AT_EACH_END, Search, StoreError};

const ROWS_PER_BATCH: usize = 1024;
const MAX_HINTS: usize = 8;

pub(in crate::backend) async fn search<D: Database>(
    database: &D,
    search: &Search,
    similar_to: Option<&[f32]>,
) -> Result<Vec<Item>, StoreError> {
    match similar_to {
        Some(query) => closest(database, search, query).await,
        None => Ok(in_order(database, search).await?),
    }
}

async fn in_order<D: Database>(database: &D, search: &Search) -> Result<Vec<Item>, StorageError> {
    let position_after = |labels: &Namespace, key: &str| {
        (
            namespace::encode(labels),
            namespace::successor(key.as_bytes()),
        )
    };
    let start = (namespace::encode(&search.prefix), Vec::new());
    let mut from = match &search.after {
        Some((labels, key)) => position_after(labels, key).max(start),
        None => start,
    };
    // Where every row is a match, the database can do the skipping.
    let (mut rows_to_skip, mut matches_to_skip) = if search.filters.is_empty() {
        (search.offset, 0)
    } else {
        (0, search.offset)
    };
    let mut batch = search
        .limit
        .saturating_add(matches_to_skip)
        .min(ROWS_PER_BATCH);
    let mut found = Vec::new();
    while found.len() < search.limit {
        let end = namespace::end_of(&search.prefix);
        let skipped = std::mem::take(&mut rows_to_skip);
        let parameters = [
            from.0.into(),
            from.1.into(),
            end.into(),
            batch.into(),
            skipped.into(),
        ];
        let mut statement = Statement::new("", parameters);
        let hints = hints::<D>(&mut statement, search);
        statement.push(&format!(
            "SELECT {ITEM_COLUMNS} FROM graph_items
             WHERE (namespace, key) >= ($1, $2) AND namespace < $3 AND {LIVE} AND {hints}
             ORDER BY namespace, key LIMIT $4 OFFSET $5"
        ));
        let items = database
            .read(statement)
            .await?
            .iter_mut()
            .map(item)
            .collect::<Result<Vec<_>, _>>()?;
        let next = items
            .get(batch - 1)
            .map(|last| position_after(&last.namespace, &last.key));
        for item in items.into_iter().filter(|item| search.matches(&item.value)) {
            match matches_to_skip.checked_sub(1) {
                Some(left) => matches_to_skip = left,
                None => found.push(item),
            }
        }
        let Some(next) = next else { break };
        from = next;
        batch = (batch * 4).min(ROWS_PER_BATCH);
    }
    found.truncate(search.limit);
    Ok(found)
}

/// Asks for ever more of the best rows until enough of them pass the filters. Rows with other dimensions rank
/// first, so that they are always noticed.
async fn closest<D: Database>(
    database: &D,
    search: &Search,
    query: &[f32],
) -> Result<Vec<Item>, StoreError> {
    database.prepare_vectors().await?;
    let wanted = search.offset.saturating_add(search.limit);
    let mut batch = if search.filters.is_empty() {
        wanted
    } else {
        wanted.saturating_mul(4).max(256)
    };
    loop {
        let vector = (D::DIALECT.encode_vectors)(&[query.to_vec()]);
        let start = namespace::encode(&search.prefix);
        let end = namespace::end_of(&search.prefix);
        let mut statement = Statement::new(
            "",
            [
                vector,
                query.len().into(),
                start.into(),
                end.into(),
                batch.into(),
            ],
        );
        let hints = hints::<D>(&mut statement, search);
        let similarity = D::DIALECT.similarity;
        statement.push(&format!(
            "SELECT dimensions, {ITEM_COLUMNS}, CASE WHEN dimensions = $2 THEN {similarity} ELSE 2.0 END AS score
             FROM graph_items
             WHERE namespace >= $3 AND namespace < $4 AND dimensions > 0 AND {LIVE} AND (dimensions <> $2 OR {hints})
             ORDER BY score DESC, namespace, key LIMIT $5"
        ));
        let rows = database.read(statement).await?;
        let is_everything = rows.len() < batch;
        let mut found = Vec::new();
        for mut row in rows {
            let stored = row.count()? as usize;
            if stored != query.len() {
                return Err(StoreError::Dimensions {
                    stored,
                    query: query.len(),
                });
            }
            let item = item(&mut row)?;
            if found.len() < wanted && search.matches(&item.value) {
                found.push(Item {
                    score: Some((row.real()? as f32).clamp(-1.0, 1.0)),
                    ..item
                });
            }
        }
        if is_everything || found.len() == wanted {
            return Ok(found.into_iter().skip(search.offset).collect());
        }
        batch = batch.saturating_mul(16);
    }
}

pub(in crate::backend) async fn samples(
    database: &impl Database,
    prefix: &Namespace,
) -> Result<Vec<Item>, StorageError> {
    let sql = format!(
        "SELECT {ITEM_COLUMNS} FROM graph_items WHERE (namespace, key) IN (
             SELECT namespace, key FROM (
                 SELECT namespace, key, row_number() OVER by_age AS place, count(*) OVER (PARTITION BY origin) AS total
                 FROM graph_items WHERE namespace >= $1 AND namespace < $2 AND dimensions > 0 AND {LIVE}
                 WINDOW by_age AS (PARTITION BY origin ORDER BY updated_at, namespace, key)
             ) AS placed WHERE place <= {SAMPLES_AT_EACH_END} OR place > total - {SAMPLES_AT_EACH_END})"
    );
    let bounds = [
        namespace::encode(prefix).into(),
        namespace::end_of(prefix).into(),
    ];
    database
        .read(Statement::new(sql, bounds))
        .await?
        .iter_mut()
        .map(item)
        .collect()
}

pub(in crate::backend) async fn similarity<D: Database>(
    database: &D,
    item: &Item,
    vector: &[f32],
) -> Result<Option<f32>, StorageError> {
    database.prepare_vectors().await?;
    let sql = format!(
        "SELECT CASE WHEN dimensions = $2 THEN {} ELSE -1.0 END FROM graph_items
         WHERE namespace = $3 AND key = $4 AND version = $5 AND dimensions > 0",
        D::DIALECT.similarity
    );
    let [namespace, key] = address(&item.namespace, &item.key);
    let encoded = (D::DIALECT.encode_vectors)(&[vector.to_vec()]);
    let parameters = [
        encoded,
        vector.len().into(),
        namespace,
        key,
        item.version.0.into(),
    ];
    database
        .read(Statement::new(sql, parameters))
        .await?
        .first_mut()
        .map(|row| Ok(row.real()? as f32))
        .transpose()
}

/// A condition that every match meets, and that rules out most other rows without parsing them.
fn hints<D: Database>(statement: &mut Statement, search: &Search) -> String {
    let mut conditions = vec!["true".to_owned()];
    for texts in search
        .filters
        .iter()
        .filter_map(telltale_texts)
        .take(MAX_HINTS)
    {
        let contains = |text| {
            format!(
                "{}(value, {}) > 0",
                D::DIALECT.position,
                statement.bind(text)
            )
        };
        conditions.push(format!(
            "({})",
            texts
                .into_iter()
                .map(contains)
                .collect::<Vec<_>>()
                .join(" OR ")
        ));
    }
    conditions.join(" AND ")
}

/// Texts of which the JSON of any value that passes the filter holds one.
fn telltale_texts(filter: &Filter) -> Option<Vec<String>> {
    let choices = match &filter.comparison {
        Comparison::Eq(wanted) => std::slice::from_ref(wanted),
        Comparison::In(choices) if (1..=MAX_HINTS).contains(&choices.len()) => choices,
        _ => return None,
    };
    // A name made of digits may be a place in a list, which the text does not spell out.
    let name = filter
        .field
        .path()
        .last()
        .filter(|name| name.parse::<usize>().is_err());
    let label = name.map_or(String::new(), |name| {
        format!("{}:", Value::from(name.as_str()))
    });
    let has_one_spelling = |value: &Value| match value {
        Value::Null | Value::Bool(_) | Value::String(_) => true,
        // An equal float starts with the same digits, unless it is -0 or long enough for an exponent.
        Value::Number(number) => number
            .as_i64()
            .is_some_and(|n| (1..10_u64.pow(15)).contains(&n.unsigned_abs())),
        Value::Array(_) | Value::Object(_) => false,
    };
    choices
        .iter()
        .map(|choice| has_one_spelling(choice).then(|| format!("{label}{choice}")))
        .collect()
}
