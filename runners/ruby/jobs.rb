# frozen_string_literal: true

module Cellhost
  # The work behind each kind of job. Each method gives the fields of its `done` frame.
  module Jobs
    extend Builtins

    MAX_VALUE_BYTES = 8 << 20
    KEYWORD_PARAMETERS = %i[key keyreq keyrest].freeze

    class << self
      def perform(job)
        case job["type"]
        when "run" then run(job["code"], job["name"])
        when "variables" then variables(job["limit"])
        when "get" then { payload: Encoder.encode(Names.fetch(job["name"])) }
        when "set" then set(job["name"], Decoder.decode(job["payload"]))
        when "call" then { payload: Encoder.encode(call(job["name"], Decoder.decode(job["payload"]))) }
        end
      end

      def inspected(value)
        bounded(value.inspect.to_s, MAX_VALUE_BYTES)
      rescue StandardError, ScriptError, SystemStackError => e
        "#<#{utf8(class_name(value))}> (its inspect raised #{utf8(class_name(e))})"
      end

      private

      def run(code, name)
        $cellhost_program = name
        value = evaluate(code, name)
        return {} if NilClass === value

        Locals.remember(:_, value)
        { value: inspected(value) }
      end

      def evaluate(code, name)
        Locals.evaluate(Classes.rewrite(code), name)
      rescue LocalJumpError => e
        e.reason == :return && Errors.user_frames(e.backtrace).all?(/<main>|<top /) ? e.exit_value : raise
      rescue SystemExit => e
        raise unless e.success?
      end

      def variables(limit)
        { payload: { data: Names.all.first(limit).map { |name| Preview.describe(name, Names.fetch(name)) } } }
      end

      def set(name, value)
        Interrupts.shield { Names.assign(name, value) }
        {}
      end

      # A last argument that is an object fills a function's keyword parameters.
      def call(name, arguments)
        function = Names.fetch(name)
        raise TypeError, "#{name} is a #{class_name(function)}, not a function" unless function.respond_to?(:call)
        return function.call(*arguments) unless Hash === arguments.last && keywords?(function, arguments.size)

        function.call(*arguments[...-1], **arguments.last.transform_keys(&:to_sym))
      end

      def keywords?(function, count)
        kinds = function.respond_to?(:parameters) ? function.parameters.map(&:first) : []
        kinds.intersect?(KEYWORD_PARAMETERS) && kinds.count(:req) < count
      end
    end
  end
end
