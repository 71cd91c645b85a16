//! Reads the files in `fail/`.

use std::fs;

pub struct Case {
    pub name: String,
    pub source: String,
    /// One for each error.
    pub phrases: Vec<String>,
    /// The source with its fixes applied.
    pub twin: String,
}

pub fn all() -> Vec<Case> {
    let files = fs::read_dir("tests/ui/fail")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    sources
        .map(|path| {
            read(
                path.file_stem().unwrap().to_str().unwrap(),
                fs::read_to_string(&path).unwrap(),
            )
        })
        .collect()
}

fn read(name: &str, source: String) -> Case {
    let mut phrases = Vec::new();
    let mut twin = String::new();
    for line in source.lines() {
        match line
            .trim()
            .strip_prefix("//~ ")
            .map(|comment| (comment, comment.strip_prefix("fix: ")))
        {
            Some((_, Some(fix))) => {
                let (old, new) = fix
                    .split_once(" ==>")
                    .expect("a fix is written `OLD ==> NEW`");
                let at = twin
                    .rfind(old)
                    .unwrap_or_else(|| panic!("{name}: no `{old}` above its fix"));
                twin.replace_range(at..at + old.len(), new.trim_start());
            }
            Some((phrase, None)) => phrases.push(phrase.into()),
            None => twin += line,
        }
        twin.push('\n');
    }
    Case {
        name: name.into(),
        source,
        phrases,
        twin,
    }
}
