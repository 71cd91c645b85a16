//! Serves graphs over HTTP to the LangGraph SDKs, and to an inspector in the browser.

mod wire;
