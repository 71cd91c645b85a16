use graph_runtime::agent::{ExtractError, Extractor};
use graph_runtime::model::{Message, ToolCall};

use super::mock::{Answer, Mock, PROTOCOLS};

#[tokio::test]
async fn every_provider_accepts_an_extractors_requests_and_repairs() {
    for protocol in PROTOCOLS {
        let wrong_call = Answer::call("call_1", "{}").after_thinking("Hm.");
        let mock = Mock::start([wrong_call, Answer::text("Sure."), Answer::text("Done.")]).await;
        let conversation = [
            Message::user("I like tea."),
            Message::assistant(ToolCall::new("unanswered", "{}")),
        ];
        let extractor = Extractor::<Vec<String>>::new(&mock.model(protocol)).with_repairs(2);
        let outcome = extractor
            .update_all(&conversation, [("likes", &vec!["chess".into()])])
            .await;
        assert!(
            matches!(outcome, Err(ExtractError::Unrepaired { .. })),
            "{protocol}: {outcome:?}"
        );
        assert_eq!(mock.seen().len(), 3);
    }
}
