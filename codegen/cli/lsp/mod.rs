//! `lanespec lsp`: the Language Server Protocol over standard input and output.

mod position;
mod workspace;

use crate::{Failure, Outcome, Spec};
use lanespec::diagnostic::Diagnostic;
use lanespec::editor::{Analysis, CompletionKind};
use lanespec::source::FileId;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::error::Error;
use workspace::Workspace;

/// Serve an editor: diagnostics, hover, definitions, completion and formatting
#[derive(clap::Args)]
pub struct Args {
    /// Accepted for editors that pass it; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    /// Whether a file has changed since the diagnostics were published.
    is_behind: bool,
    /// The URIs that were given diagnostics then, which may need clearing.
    flagged: Vec<String>,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        let (connection, threads) = Connection::stdio();
        let workspace = Workspace::new(&spec.paths);
        let server = Server { connection, workspace, is_behind: false, flagged: Vec::new() };
        let served = server.serve().and_then(|()| Ok(threads.join()?));
        served.map_err(|cause| {
            Failure::Failed(format!("the connection to the editor failed: {cause}"))
        })
    }
}

impl Server {
    fn serve(mut self) -> Result<(), Box<dyn Error>> {
        self.connection.initialize(json!({
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": {},
            "documentFormattingProvider": true,
        }))?;
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => {
                    let response = self.respond(request);
                    self.connection.sender.send(response.into())?;
                }
                Message::Notification(notification) => self.note(&notification),
                Message::Response(_) => {}
            }
            // Keys pressed during a check are all taken in before the next one.
            if self.is_behind && self.connection.receiver.is_empty() {
                self.publish()?;
            }
        }
        Ok(())
    }

    fn note(&mut self, Notification { method, params }: &Notification) {
        let Some(uri) = params["textDocument"]["uri"].as_str() else { return };
        let last_change = params["contentChanges"].as_array().and_then(|all| all.last());
        let text = last_change.unwrap_or(&params["textDocument"])["text"].as_str();
        match (method.as_str(), text) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.workspace.edit(uri, text)
            }
            ("textDocument/didClose", _) => self.workspace.close(uri),
            ("textDocument/didSave", _) => self.workspace.forget_analyses(),
            _ => return,
        }
        self.is_behind = true;
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let answer: fn(&mut Self, &Analysis, FileId, usize) -> Value = match method.as_str() {
            "textDocument/hover" => Self::hover,
            "textDocument/definition" => Self::definition,
            "textDocument/completion" => Self::completion,
            "textDocument/formatting" => Self::formatting,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("no method {method}"),
                );
            }
        };
        let document =
            params["textDocument"]["uri"].as_str().and_then(|uri| self.workspace.analysis(uri));
        let result = document.map(|(analysis, file)| {
            let offset = position::offset(&analysis.sources.file(file).text, &params["position"]);
            answer(self, &analysis, file, offset)
        });
        Response::new_ok(id, result)
    }

    fn hover(&mut self, analysis: &Analysis, file: FileId, offset: usize) -> Value {
        let hover = analysis.hover(file, offset);
        hover.map(|text| json!({ "contents": { "kind": "markdown", "value": text } })).into()
    }

    fn definition(&mut self, analysis: &Analysis, file: FileId, offset: usize) -> Value {
        let spans = analysis.definitions(file, offset).into_iter();
        spans.filter_map(|span| self.workspace.location(&analysis.sources, span)).collect()
    }

    fn completion(&mut self, analysis: &Analysis, file: FileId, offset: usize) -> Value {
        let items = analysis.completions(file, offset).into_iter().map(|item| {
            let kind = match item.kind {
                CompletionKind::Function => 3,
                CompletionKind::Variable => 6,
                CompletionKind::Keyword => 14,
            };
            json!({ "label": item.word, "kind": kind, "detail": item.detail })
        });
        items.collect()
    }

    fn formatting(&mut self, analysis: &Analysis, file: FileId, _: usize) -> Value {
        let old = &analysis.sources.file(file).text;
        let new = lanespec::syntax::format(file, old).into_iter().filter(|new| new != old);
        new.map(|new| json!({ "range": position::range(old, 0..old.len()), "newText": new }))
            .collect()
    }

    fn publish(&mut self) -> Result<(), Box<dyn Error>> {
        let known = self.workspace.open_uris().into_iter().chain(self.flagged.drain(..));
        let mut by_uri: BTreeMap<String, Vec<Value>> = known.map(|uri| (uri, Vec::new())).collect();
        for analysis in self.workspace.analyses() {
            for (uri, error) in
                analysis.errors().iter().filter_map(|own| self.diagnostic(&analysis, own))
            {
                by_uri.entry(uri).or_default().push(error);
            }
        }
        for (uri, diagnostics) in by_uri {
            self.flagged.extend((!diagnostics.is_empty()).then(|| uri.clone()));
            let params = json!({ "uri": uri, "diagnostics": diagnostics });
            self.connection
                .sender
                .send(Notification::new("textDocument/publishDiagnostics".into(), params).into())?;
        }
        self.is_behind = false;
        Ok(())
    }

    /// An error inside a built-in function is shown at the user's call.
    fn diagnostic(&mut self, analysis: &Analysis, error: &Diagnostic) -> Option<(String, Value)> {
        let sources = &analysis.sources;
        let mut places = [error.span].into_iter().chain(error.related.iter().map(|own| own.0));
        let place = places.find(|span| !sources.file(span.file).is_library).unwrap_or(error.span);
        let location = self.workspace.location(sources, place)?;
        let related = error.related.iter().filter_map(|(span, label)| {
            Some(json!({ "location": self.workspace.location(sources, *span)?, "message": label }))
        });
        let lines =
            [&error.message, &error.label].into_iter().chain(&error.notes).chain(&error.help);
        let diagnostic = json!({
            "range": location["range"],
            "severity": 1,
            "source": "lanespec",
            "message": itertools::join(lines.filter(|line| !line.is_empty()), "\n"),
            "relatedInformation": related.collect::<Value>(),
        });
        Some((location["uri"].as_str()?.to_owned(), diagnostic))
    }
}
