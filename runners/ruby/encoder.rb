# frozen_string_literal: true

module Cellhost
  # Values as payloads: JSON, with marks on what JSON cannot hold.
  class Encoder
    include Builtins

    SAFE_INTEGER = (2**53) - 1
    # Only nesting this deep is searched for a cycle.
    MAX_DEPTH = 1000
    MIN_PACKED_ITEMS = 200
    PACKED_WIDTH = 11
    ADVICE = {
      "Set" => "to_a", "Range" => "to_a", "Enumerator" => "to_a", "Rational" => "to_f or to_s",
      "BigDecimal" => "to_f or to_s", "Date" => "to_time or to_s", "DateTime" => "to_time", "Pathname" => "to_s"
    }.freeze

    def self.encode(value, packs: true) = new(packs).payload(value)

    def initialize(packs)
      @packs = packs
      @path = []
      @parents = []
      @marks = []
    end

    def payload(value)
      data = plain(value)
      @marks.empty? ? { data: } : { data:, marks: @marks }
    end

    private

    def plain(value)
      case value
      when String then string(value)
      when Integer then value.abs > SAFE_INTEGER ? mark("bigint", value.to_s) : value
      when Hash then inside(value) { object(value) }
      when Array then doubles?(value) ? mark("doubles", [value.pack("E*")].pack("m0")) : inside(value) { array(value) }
      when Float then float(value)
      when nil, true, false then value
      when Symbol then text(value.name)
      when Time then mark("date", time(value.getutc))
      else unsupported(value)
      end
    end

    def string(value) = value.encoding == Encoding::BINARY ? mark("bytes", [value].pack("m0")) : text(value)

    def text(value)
      value = String.new(value) unless value.instance_of?(String)
      value = value.encode(Encoding::UTF_8) unless value.encoding == Encoding::UTF_8 || value.ascii_only?
      value.valid_encoding? ? value : raise(EncodingError)
    rescue EncodingError
      refuse("is not valid text", "Convert it with scrub, or with b to send its bytes")
    end

    def float(value)
      return mark("float", "-0") if value.zero? && (1 / value).negative?

      value.abs <= SAFE_INTEGER ? value : mark("float", value.to_s)
    end

    def time(value)
      year = Kernel.format(value.year.between?(0, 9999) ? "%04d" : "%+07d", value.year)
      value.strftime("#{year}-%m-%dT%T.%LZ")
    end

    # A sample tells whether the list takes less room packed than written out.
    def doubles?(items)
      return false unless @packs && items.size >= MIN_PACKED_ITEMS

      sample = items[(0..) % (items.size / 16)]
      sample.grep(Float).join.size >= PACKED_WIDTH * sample.size &&
        items.grep_v(Float).all? { |item| Integer === item && item.abs <= SAFE_INTEGER }
    end

    def array(value)
      index = -1
      value.map do |item|
        @path[-1] = (index += 1)
        plain(item)
      end
    end

    def object(value)
      copy = {}
      value.each_pair do |key, item|
        name = @path[-1] = key_name(key)
        refuse("is there twice, as a String and as a Symbol", "Keep one of the two keys") if copy.key?(name)
        copy[name] = plain(item)
      end
      copy
    end

    def key_name(key)
      return text(key.to_s) if String === key || Symbol === key

      @path.pop
      refuse("has a key of class #{class_name(key)}", "Convert the keys with transform_keys(&:to_s)")
    end

    def inside(container)
      too_deep if @parents.push(container).size > MAX_DEPTH
      @path.push(nil)
      copy = yield
      @path.pop
      @parents.pop
      copy
    end

    def too_deep
      seen = {}.compare_by_identity
      repeat = @parents.index { |parent| seen.key?(parent) || !seen.store(parent, true) }
      @path = @path.first(repeat || 3)
      refuse("refers back to a value that holds it", "Remove the cycle") if repeat
      refuse("is nested more than #{MAX_DEPTH} levels deep", "Flatten it")
    end

    def mark(kind, text)
      @marks << [kind, @path.dup]
      text
    end

    def unsupported(value)
      name = class_name(value)
      method = Struct === value ? "to_h" : ADVICE[name]
      refuse("is of class #{name}", "Convert it #{method ? "with #{method}" : "to a Hash, Array, String or number"}")
    end

    def refuse(problem, advice)
      raise TypeError, "value#{@path.map { |step| "[#{step.inspect}]" }.join} #{problem}, " \
                       "so it cannot be sent to the host. #{advice}.", cause: nil
    end
  end
end
