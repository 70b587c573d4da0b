# frozen_string_literal: true

module Cellhost
  # Values from payloads.
  module Decoder
    FLOATS = { "NaN" => Float::NAN, "Infinity" => Float::INFINITY, "-Infinity" => -Float::INFINITY }.freeze

    class << self
      # `sent` holds the items that came ahead of the payload.
      def decode(payload, sent = nil)
        root = [payload["data"]]
        payload["marks"]&.each do |kind, path|
          *parents, last = 0, *path
          holder = parents.empty? ? root : root.dig(*parents)
          holder[last] = kind == "sent" ? sent[Range.new(*holder[last], true)] : revive(kind, holder[last])
        end
        root[0]
      end

      private

      # A hash literal is several times as quick as `zip` and `to_h`. Only numbers go into its source.
      def rows(keys, *columns)
        fields = keys.each(&:freeze).each_index.map { |n| "keys[#{n}] => columns[#{n}][row]" }.join(",")
        source = "->(keys, columns) { Array.new(columns[0].size) { |row| { #{fields} } } }"
        ((@row_builders ||= {})[keys.size] ||= instance_eval(source)).call(keys, columns)
      end

      def numbers(bytes) = bytes.unpack("E*").map! { |number| number.to_i == number ? number.to_i : number }

      def revive(kind, text)
        case kind
        when "table" then rows(*text)
        when "strings" then text.split("\x7f", -1)
        when "doubles" then numbers(text.unpack1("m"))
        when "bytes" then text.unpack1("m")
        when "bigint" then text.to_i
        when "float" then FLOATS.fetch(text) { text.to_f }
        when "date" then Time.utc(*text.match(/\A(.\d+)-(\d+)-(\d+)T(\d+):(\d+)/).captures.map(&:to_i), text[-7..].to_r)
        end
      end
    end
  end
end
