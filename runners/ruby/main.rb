# frozen_string_literal: true

# So that `if __FILE__ == $0` holds in a cell, without renaming the process each time.
$cellhost_program = "cellhost"
alias $0 $cellhost_program # rubocop:disable Style/SpecialGlobalVars
alias $PROGRAM_NAME $cellhost_program

module Cellhost
  # Takes jobs from the host, one at a time, and answers each exactly once.
  module Main
    extend Builtins

    class << self
      def serve
        install
        Tools.names = Channel.next_job["tools"]
        announce
        # What other threads raise in this one is let in only while a job runs.
        Thread.handle_interrupt(Interrupts::DEFER) { loop { take_job } }
      end

      def announce = Channel.post({ type: "ready", version: RUBY_VERSION, executable: RbConfig.ruby, pid: Process.pid })

      private

      def install
        Encoding.default_external = Encoding::UTF_8 if Encoding.default_external == Encoding::US_ASCII
        Channel.attach(FRAMES)
        Queries.attach(IO.for_fd(4))
        [Interrupts, Output, Locals, Names, LazyGems, Shutdown, Fork].each(&:install)
        Object.include(Helpers)
        restart_calls_on_child_exit if ENV.key?("CELLHOST_SANDBOX") && RUBY_VERSION < "3.3"
      end

      # In the sandbox, calls such as chmod wait for the keeper. Old Rubies' SIGCHLD handler would make them fail.
      def restart_calls_on_child_exit
        LazyGems.require_standard("fiddle")
        int = Fiddle::TYPE_INT
        Fiddle::Function.new(Fiddle::Handle::DEFAULT["siginterrupt"], [int, int], int).call(Signal.list["CHLD"], 0)
      rescue LoadError
        nil
      end

      def take_job
        job = next_job
        return Fork.copy(job["tag"]) if job["type"] == "fork"

        Output.restore
        report_late_errors
        Channel.write(answer(job))
      end

      # A cell's signal handler can raise while the runner is idle.
      def next_job
        Channel.next_job
      rescue Exception => e
        raise if Shutdown.finishing?

        Output.report(Errors.describe(e)[:stack])
        retry
      end

      def report_late_errors
        Thread.handle_interrupt(Interrupts::DELIVER) { Thread.pass } while Thread.pending_interrupt?
      rescue Exception => e
        Output.report(Errors.describe(e)[:stack])
        retry
      end

      def answer(job)
        fields = nil
        code = job["code"]
        Locals.prepare(code, job["name"]) if code
        stopped = Interrupts.stopped? do
          Channel.write(%({"type":"started","id":#{job["id"]}}\n)) if Interrupts.take_missed
          fields = attempt(job)
        end
        Output.flush
        Names.note(code) if code
        done_line(job, stopped ? { stopped: true, at: Interrupts.stopped_at }.compact : fields)
      end

      def attempt(job)
        fields = Thread.handle_interrupt(Interrupts::DELIVER) { Jobs.perform(job) }
        Channel.attached? ? fields : Shutdown.end_forked_cell(nil)
      rescue Exception => e
        Shutdown.end_forked_cell(e) unless Channel.attached?
        Locals.remember(:_error, e) if job["code"]
        { error: Errors.describe(e) }
      end

      def done_line(job, fields)
        done = { type: "done", id: job["id"] }
        Names.report(done)
        Channel.line_for(done.merge(fields))
      rescue ArgumentError => e
        Channel.line_for(done.merge(error: Errors.describe(e)))
      end
    end
  end
end
