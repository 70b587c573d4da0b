# frozen_string_literal: true

module Cellhost
  # Calls to the host's tools.
  module Tools
    extend Builtins

    # `tool`. It has almost no methods, so that a tool may be named `send`, `class` or `display`.
    class Proxy < BasicObject
      def [](name) = ->(*arguments, **keywords) { Tools.call(name.to_s, arguments, keywords) }

      def inspect = "#<tools: #{Tools.names.join(", ")}>"
      alias to_s inspect

      def respond_to?(name, *) = Tools.names.include?(name.to_s)

      def method_missing(name, *arguments, **keywords) = Tools.call(name.name, arguments, keywords)

      def respond_to_missing?(name, *) = respond_to?(name)
    end

    PROXY = Proxy.new

    class << self
      attr_accessor :names

      def call(name, arguments, keywords)
        request("tool", { name:, payload: Encoder.encode(argument(name, arguments, keywords)) })
      end

      def request(type, fields)
        sent = []
        reply = Channel.request(type, fields) { |part| sent.concat(Decoder.decode(part["payload"])) }
        raise ToolError, reply["error"], Errors.user_frames(caller) if reply["error"]

        Decoder.decode(reply["payload"], sent) if reply["payload"]
      end

      private

      def argument(name, arguments, keywords)
        return keywords if arguments.empty?
        return arguments[0] if arguments.size == 1 && keywords.empty?
        return arguments[0].merge(keywords) if arguments.size == 1 && Hash === arguments[0]

        raise ArgumentError, "tool.#{name} takes keywords or one Hash, as in tool.#{name}(key: value)"
      end
    end
  end
end
