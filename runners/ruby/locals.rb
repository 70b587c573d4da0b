# frozen_string_literal: true

module Cellhost
  # The cells' local variables.
  #
  # Each cell that makes a local adds a scope to the binding, and Ruby walks that chain to compile and to read
  # variables. So now and then the chain is cut back to the last scope that a living closure uses. The values of the
  # dropped scopes are parked in a table, until a cell mentions them.
  module Locals
    extend Builtins

    Scope = Struct.new(:binding, :names)

    NOT_WORD = "\0-/:-@[-^`{-\x7f"
    # Code that can reach variables without naming them, now or later.
    REFLECTION = /\b(?:binding|local_variables|(?:instance_|class_|module_)?eval)\b/
    REFLECTIVE_WORDS = %w[binding local_variables eval].freeze
    VARIABLE_ACCESS = /[gs]etlocal\S*\s+([^\s@]+)@/
    OWN = %w[_ _error].freeze
    # A cut walks the heap, so a larger heap earns a longer chain.
    MIN_SCOPES = 16
    SLOTS_PER_SCOPE = 20_000
    NAMES_PER_SCOPE = 16
    # So does a larger cell, which may well bring back all that a cut has just parked.
    BYTES_PER_SCOPE = 256

    class << self
      def install
        # Not TOPLEVEL_BINDING: a `return` there would end the runner's own script.
        @root = RubyVM::InstructionSequence.compile("binding", OWN_PATH).eval
        OWN.each { |name| @root.local_variable_set(name, nil) }
        @settled = @root
        @binding = @root.dup
        @scopes = []
        @live = OWN.to_h { |name| [name, true] }
        @parked = {}
        @recent_cells = {}
        @made = []
        @weight = 0
      end

      # Brings back the parked variables that the cell may use.
      def prepare(code, name)
        @reflective = REFLECTIVE_WORDS.any? { |word| code.include?(word) } && REFLECTION.match?(code)
        cut if cut_pays?(code)
        @recent_cells[name] = true if code.include?("{") || code.include?("do")
        return if @parked.empty?

        revive(@reflective ? @parked.keys : code.tr(NOT_WORD, " ").split.select { @parked.key?(_1) }.uniq)
      end

      def evaluate(code, name) = @binding.eval(code, name, 1)

      # Finds the variables that the cell made.
      def note(code)
        note_scope if @reflective || code.include?("=") || code.include?("in")
        settle(@scopes.size) if @reflective
      end

      def remember(name, value) = @root.local_variable_set(name, value)

      def names = (@live.keys - OWN) + @parked.keys

      def key?(name) = @live.key?(name) || @parked.key?(name)

      def [](name) = @parked.fetch(name) { @binding.local_variable_get(name) }

      def []=(name, value)
        @made << name unless key?(name)
        @live.key?(name) ? @binding.local_variable_set(name, value) : @parked.store(name, value)
      end

      # The names made since this was last asked.
      def take_made = @made.slice!(0..)

      private

      def cut_pays?(code)
        @weight > MIN_SCOPES + (code.bytesize / BYTES_PER_SCOPE) &&
          @weight > GC.stat(:heap_live_slots) / SLOTS_PER_SCOPE
      end

      def revive(names)
        return if names.empty?

        @binding.eval(names.map { |name| "#{name} = nil\n" }.join)
        names.each { |name| @binding.local_variable_set(name, @parked.delete(name)) }
        add_scope(names)
      end

      def note_scope
        all = @binding.local_variables
        return if all.size == @live.size

        names = all.map!(&:name).reject { |name| @live.key?(name) }
        @made.concat(names)
        add_scope(names)
      end

      def add_scope(names)
        names.each { |name| @live[name] = true }
        @scopes << Scope.new(@binding.dup, names)
        @weight += 1 + (names.size / NAMES_PER_SCOPE)
      end

      # Makes the oldest scopes a lasting part of the chain.
      def settle(count)
        @settled = @scopes.shift(count).last.binding if count.positive?
        @weight = 0
      end

      def cut
        captured = captured_names
        last_used = @scopes.rindex { |scope| scope.names.any? { |name| captured.key?(name) } }
        settle(last_used ? last_used + 1 : 0)
        @scopes.slice!(0..).each { |scope| park(scope) }
        @binding = @settled.dup
        @recent_cells.clear
      end

      # The old slot is emptied because a closure may keep its scope, and so the value, alive.
      def park(scope)
        scope.names.each do |name|
          @parked[name] = scope.binding.local_variable_get(name)
          scope.binding.local_variable_set(name, nil)
          @live.delete(name)
        end
      end

      # Any block that outlives its call has become a Proc. Those of older cells were seen by an earlier cut.
      def captured_names
        return {} if @recent_cells.empty?

        blocks = ObjectSpace.each_object(Proc).filter_map { |closure| RubyVM::InstructionSequence.of(closure) }
        blocks.select { |block| @recent_cells.key?(block.path) }.uniq
              .flat_map { |block| block.disasm.force_encoding(Encoding::UTF_8).scrub.scan(VARIABLE_ACCESS) }
              .to_h { |(name)| [name, true] }
      end
    end
  end
end
