//! Statements, with the value that the last one gives and the checks by which a loop is stopped.

use swc_ecma_ast::*;

use super::Rewriter;
use super::awaits::RESUME;
use super::patterns::Binding;
use crate::text::{end, start};

/// Rethrows a stop. `typeof` lets the text of a function run outside the kernel.
pub const CHECK: &str = "typeof $$stop==\"object\"&&$$stop[0]&&$$cell.poll()";
/// The engine would read `$$stop[0]` only once for a tight loop, and `Atomics.load` spills its registers. A write to
/// the next word, which nobody reads, makes it look again.
const LOOP_CHECK: &str = "typeof $$stop==\"object\"&&($$stop[1]=0,$$stop[0])&&$$cell.poll();";
/// Until it optimizes a loop, V8 looks for interrupts only every few thousand turns, which is too late if each calls a
/// slow built-in. It also looks on entering a function, and an empty one costs nothing once optimized.
const TICK: &str = "typeof $$cell==\"object\"&&$$cell.tick();";

impl<'a> Rewriter<'a> {
    pub(super) fn statements(&mut self, list: &'a [Stmt], gives_value: bool) {
        for (index, statement) in list.iter().enumerate() {
            self.statement_start = start(statement);
            self.statement(statement, gives_value && index + 1 == list.len());
        }
    }

    /// With `gives_value`, an expression that ends the statement is returned.
    pub(super) fn statement(&mut self, statement: &'a Stmt, gives_value: bool) {
        self.descend(start(statement), |this| {
            let mut inner = statement;
            while let Stmt::Labeled(labeled) = inner {
                inner = &labeled.body;
            }
            match inner {
                Stmt::While(_) | Stmt::DoWhile(_) | Stmt::For(_) | Stmt::ForIn(_) | Stmt::ForOf(_) => {
                    this.labeled_loop(statement, inner);
                }
                _ => this.unlabeled(inner, gives_value && !statement.is_labeled()),
            }
        });
    }

    fn unlabeled(&mut self, statement: &'a Stmt, gives_value: bool) {
        match statement {
            Stmt::Expr(node) => self.expression_statement(node, gives_value),
            Stmt::Decl(declaration) => self.declaration(declaration, start(statement)),
            Stmt::Block(block) => self.block(block, gives_value),
            Stmt::If(node) => {
                self.expression(&node.test);
                self.statement(&node.cons, gives_value);
                if let Some(alternative) = &node.alt {
                    if alternative.is_if_stmt() {
                        self.depth.1 = start(alternative);
                    }
                    self.statement(alternative, gives_value);
                }
            }
            Stmt::Switch(node) => {
                self.expression(&node.discriminant);
                self.scoped(|this| {
                    for case in &node.cases {
                        this.optional_expression(&case.test);
                        this.statements(&case.cons, false);
                    }
                });
            }
            Stmt::Try(node) => self.try_statement(node, gives_value),
            Stmt::Return(ReturnStmt { arg: Some(value), .. }) => self.returned(value),
            Stmt::Throw(node) => self.expression(&node.arg),
            Stmt::With(node) => {
                self.top.has_with = true;
                self.expression(&node.obj);
                self.statement(&node.body, false);
            }
            _ => {}
        }
        self.end_after_erasure(end(statement));
    }

    fn expression_statement(&mut self, node: &'a ExprStmt, gives_value: bool) {
        if gives_value {
            // The semicolon is for a closing object literal, which may follow a statement that lacks one.
            self.open(start(node), "");
            self.begin(start(node), " return(");
        }
        if !self.magic(&node.expr, false) {
            self.expression(&node.expr);
        }
        if gives_value {
            self.edits.insert(end(&node.expr), ")");
        }
    }

    fn block(&mut self, block: &'a BlockStmt, gives_value: bool) {
        self.scoped(|this| {
            let wrapped = this.open_block_with_functions(block);
            this.statements(&block.stmts, gives_value);
            if wrapped {
                this.edits.insert(end(block) - 1, "}}");
            }
        });
    }

    /// A stopped cell runs neither `catch` nor `finally`.
    fn try_statement(&mut self, node: &'a TryStmt, gives_value: bool) {
        let awaits = self.frame.awaits;
        let guard = |this: &mut Self, block: &BlockStmt| {
            if this.frame.awaits > awaits {
                this.edits.insert(start(block) + 1, RESUME);
            }
            if this.checks() {
                this.edits.insert(start(block) + 1, format!("{CHECK};"));
            }
        };
        self.block(&node.block, gives_value);
        if let Some(handler) = &node.handler {
            self.scoped(|this| {
                if let Some(parameter) = &handler.param {
                    this.pattern(parameter, Binding::Local);
                }
                guard(this, &handler.body);
                this.block(&handler.body, gives_value);
            });
        }
        if let Some(finalizer) = &node.finalizer {
            guard(self, finalizer);
            self.block(finalizer, false);
        }
    }

    /// Whatever wraps a loop goes outside its labels, which `continue` needs on the loop itself.
    fn labeled_loop(&mut self, labeled: &'a Stmt, node: &'a Stmt) {
        let awaits = self.is_cell() && node.as_for_of().is_some_and(|node| node.is_await);
        if awaits {
            self.begin(start(labeled), " try{");
        }
        self.frame.loops += 1;
        self.scoped(|this| this.loop_parts(node, awaits));
        self.frame.loops -= 1;
        if awaits {
            self.edits.insert(end(labeled), format!("}}finally{{{RESUME}}}"));
        }
    }

    fn loop_parts(&mut self, node: &'a Stmt, awaits: bool) {
        let slow_calls = self.frame.slow_calls;
        let body = match node {
            Stmt::While(WhileStmt { test, body, .. }) | Stmt::DoWhile(DoWhileStmt { test, body, .. }) => {
                self.expression(test);
                body
            }
            Stmt::For(node) => {
                match &node.init {
                    Some(VarDeclOrExpr::VarDecl(declaration)) => self.variables(declaration),
                    Some(VarDeclOrExpr::Expr(expr)) => self.expression(expr),
                    None => {}
                }
                self.optional_expression(&node.test);
                self.optional_expression(&node.update);
                &node.body
            }
            Stmt::ForIn(ForInStmt { left, right, body, .. }) | Stmt::ForOf(ForOfStmt { left, right, body, .. }) => {
                self.loop_head(left);
                if awaits {
                    self.awaited_iterable(right);
                } else {
                    self.expression(right);
                }
                body
            }
            _ => return,
        };
        let opening = self.edits.reserve(start(body));
        self.statement(body, false);
        let may_be_slow = self.is_cell() && self.frame.slow_calls > slow_calls;
        if !self.checks() && !awaits && !may_be_slow {
            return;
        }
        self.edits.insert(end(body), "}");
        self.edits.fill(opening, "{");
        if awaits {
            self.edits.fill(opening, RESUME);
        }
        if self.checks() {
            self.edits.fill(opening, LOOP_CHECK);
        } else if may_be_slow {
            self.edits.fill(opening, TICK);
        }
    }
}
