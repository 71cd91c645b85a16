//! The JSON that the LangGraph SDKs send and expect.
