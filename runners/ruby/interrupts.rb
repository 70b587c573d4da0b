# frozen_string_literal: true

module Cellhost
  # Stops a job on SIGINT. It unwinds by `throw`, which runs `ensure` clauses but which no `rescue` can swallow.
  module Interrupts
    extend Builtins

    STOP = Object.new
    DEFER = { Object => :never }.freeze
    DELIVER = { Object => :immediate }.freeze
    CELL_PATH = /\A(?:cell-\d+|prelude)\z/
    # A job that outlives this many interrupts is resisting, and loses its `ensure` clauses too.
    PATIENCE = 4

    # Keeps a cell's own INT handler from replacing the runner's.
    module Trap
      def trap(signal, *command, &block)
        return super unless Interrupts.reserved?(signal)

        Interrupts.swap_user_handler(command.fetch(0, block))
      end
    end

    # The same, as the private method that every object has.
    module PrivateTrap
      private

      define_method(:trap, Trap.instance_method(:trap))
    end

    class << self
      attr_reader :stopped_at

      def install
        @thread = Thread.current
        @fiber = Fiber.current
        @user_handler = "DEFAULT"
        @armed = @shielded = @pending = @missed = false
        trap("INT") { interrupt }
        trap("TERM", "SYSTEM_DEFAULT")
        [Signal, Kernel].each { |owner| owner.singleton_class.prepend(Trap) }
        Object.include(PrivateTrap)
      end

      # In a process that a cell forked, SIGINT is the cell's again.
      def release
        @armed = false
        @thread = nil
        trap("INT", @user_handler)
        trap("TERM", "DEFAULT")
      end

      def armed? = @armed

      # Whether a signal has found no job since this was last asked. It may have overtaken the one now starting.
      def take_missed
        missed = @missed
        @missed = false
        missed
      end

      def reserved?(signal) = @thread && %w[INT SIGINT 2].include?(signal.to_s)

      def swap_user_handler(handler)
        previous = @user_handler
        @user_handler = handler
        previous
      end

      # Runs a job, and tells whether an interrupt stopped it.
      def stopped?(&)
        @count = 0
        @stopped_at = @tracer = nil
        threads = ThreadGroup.new.add(@thread)
        catch(STOP) { armed(&) }
        return false if @count.zero?

        @tracer&.disable
        (threads.list - [@thread]).each(&:kill).each { |thread| thread.join(0.05) }
        true
      rescue Exception # What a killed thread died of has been reported already.
        true
      end

      # Holds back interrupts, Timeout and Thread#kill for a step that must not be torn.
      def shield(&)
        return Thread.handle_interrupt(DEFER, &) if @shielded || !Thread.current.equal?(@thread)

        begin
          @shielded = true
          Thread.handle_interrupt(DEFER, &)
        ensure
          @shielded = false
          interrupt if @pending
        end
      end

      private

      def armed
        @pending = false
        @armed = true
        yield
      ensure
        @armed = false
      end

      def interrupt
        return @missed = true unless @armed
        return if (@pending = @shielded)

        @count += 1
        @stopped_at ||= running_line
        return leave_fiber unless Fiber.current.equal?(@fiber)

        unwind_at(:line) if @count >= PATIENCE
        throw STOP
      end

      def running_line
        place = caller_locations.find { |location| CELL_PATH.match?(location.path) }
        "#{place.path}:#{place.lineno}" if place
      end

      # A throw cannot cross fibers, so it is made as soon as control is back in the cell's own.
      def leave_fiber
        unwind_at(:fiber_switch)
        @count == 1 ? raise(Interrupt) : Fiber.yield
      end

      def unwind_at(event)
        @tracer&.disable
        @tracer = TracePoint.new(event) do |point|
          next unless @armed && !@shielded && Fiber.current.equal?(@fiber)

          throw STOP if event == :fiber_switch || CELL_PATH.match?(point.path)
        end
        @tracer.enable
      end
    end
  end
end
