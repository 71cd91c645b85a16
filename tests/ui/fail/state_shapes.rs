include!("../common.rs");

#[derive(State, Clone, Default)]
struct Generic<T> {
    //~ cannot have generic parameters
    value: T,
    //~ fix: Generic<T> ==> Generic
    //~ fix: value: T ==> value: u8
}

#[derive(State, Clone, Default)]
struct Tuple(u8);
//~ must be a struct with named fields
//~ fix: (u8); ==> { value: u8 }

#[derive(State, Clone, Default)]
struct Clash {
    #[reducer(append)]
    notes: Vec<String>,
    replace_notes: bool,
    //~ already the setter
    //~ fix: replace_notes ==> should_replace
}

#[derive(State, Clone, Default)]
#[reducer(append)]
//~ a reducer belongs to a key
//~ fix: #[reducer(append)] ==>
struct Misplaced {
    #[state(version = 1)]
    //~ belongs on the struct
    //~ fix: #[state(version = 1)] ==>
    notes: Vec<String>,
}

#[derive(State, Clone, Default)]
#[state(validat = |_| Ok::<_, Error>(()))]
//~ did you mean `validate`?
//~ fix: validat ==> validate
struct Misspelt {}

#[derive(State, Clone, Default)]
#[state(migrate = |_| Ok::<_, Error>(()))]
//~ `migrate` needs a version
//~ fix: migrate ==> version = 1, migrate
struct Unversioned {}

#[derive(State, Clone, Default)]
#[state(validate = is_valid)]
//~ must return a `Result
struct Checked {}

fn is_valid(_: &Checked) -> bool {
    true
    //~ fix: bool ==> Result<()>
    //~ fix: true ==> Ok(())
}
