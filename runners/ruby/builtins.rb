# frozen_string_literal: true

require "json"
require "rbconfig"

# A host tool failed, or the host refused the call.
class ToolError < StandardError; end

module Cellhost
  MAIN = TOPLEVEL_BINDING.receiver

  # Ruby's own methods as they were before any cell ran. A cell's top-level `def` lands on Object, where it would
  # replace them for the runner too.
  module Builtins
    %i[raise catch throw loop require caller caller_locations global_variables trap exit exit!].each do |name|
      define_method(name, Kernel.instance_method(name))
    end

    CLASS = Kernel.instance_method(:class)
    MODULE_NAME = Module.instance_method(:to_s)
    WRITE = IO.instance_method(:write)
    CLOCK = Process.method(:clock_gettime)
    GETS = IO.instance_method(:gets)

    def class_name(value) = MODULE_NAME.bind_call(CLASS.bind_call(value))

    # Any string as valid UTF-8.
    def utf8(text)
      return text if text.instance_of?(String) && text.ascii_only?

      text = String.new(text)
      text.force_encoding(Encoding::UTF_8) if [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
      text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub
    end

    def bounded(text, limit)
      return utf8(text) if text.bytesize <= limit

      "#{utf8(text.byteslice(0, limit))}… [cut: #{text.bytesize - limit} more bytes]"
    end
  end
end
