# frozen_string_literal: true

module Cellhost
  # `display`: picks a MIME type for a value and sends it.
  module Displays
    extend Builtins

    IMAGES = {
      "image/png" => /\A\x89PNG/n, "image/jpeg" => /\A\xFF\xD8\xFF/n,
      "image/gif" => /\AGIF8[79]a/n, "image/webp" => /\ARIFF....WEBP/mn
    }.freeze

    class << self
      def show(value, mime_type = nil)
        mime_type, data = mime_type ? typed(mime_type.to_s, value) : guessed(value)
        Channel.post({ type: "display", mimeType: mime_type, data: })
        Queries.sync
        nil
      end

      private

      def guessed(value)
        case value
        when String then typed(image_type(value) || "text/plain", value)
        when Hash, Array then bundle(value) || structured(value)
        else ["text/plain", Jobs.inspected(value)]
        end
      end

      def image_type(bytes)
        start = bytes.byteslice(0, 12).b
        IMAGES.find { |_, signature| signature.match?(start) }&.first
      end

      # `{ mimeType:, data: }`, or the image block that an MCP tool returns.
      def bundle(value)
        return unless Hash === value

        mime_type, data, type = %i[mimeType data type].map { |key| value.fetch(key) { value.fetch(key.name, nil) } }
        typed(mime_type, data) if String === mime_type && data && (value.size == 2 || type.to_s == "image")
      end

      # What JSON would change is shown as Ruby prints it.
      def structured(value)
        payload = Encoder.encode(value, packs: false)
        payload[:marks] ? ["text/plain", Jobs.inspected(value)] : ["application/json", Channel.generate(payload[:data])]
      rescue TypeError
        ["text/plain", Jobs.inspected(value)]
      end

      def typed(mime_type, data)
        is_structured = mime_type.end_with?("json") && !(String === data)
        data = Channel.generate(Encoder.encode(data, packs: false)[:data]) if is_structured
        raise TypeError, "display needs a String for #{mime_type}, not #{class_name(data)}" unless String === data

        raw = IMAGES.key?(mime_type) && (image_type(data) || !data.ascii_only?)
        [mime_type, raw ? [data].pack("m0") : utf8(data)]
      end
    end
  end
end
