"""Braces and default values.

libclang shows braces as they were typed: without conversions, and with inner braces left out where C allows that.
"""

from abc import ABC, abstractmethod
from collections import deque

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, ArrayOf, CType, Field, Number, Pointer, Record
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, kind, operands
from threadviz.frontends.cuda_c.parsing.types import TypeReader, members

Items = list[tuple[int, tree.Expression]]
_MOST_CONSTRUCTED = 1024  # elements of one array that each need their defaults set


def converted(node: tree.Expression, target: CType) -> tree.Expression:
    if node.type == target or isinstance(target, ArrayOf):
        return node
    if isinstance(node.type, ArrayOf):
        return tree.AddressOf(target, node.at, node)
    if isinstance(target, Record):  # to a base, which has no data
        return tree.Member(target, node.at, node, 0)
    return tree.Convert(target, node.at, node)


def _is_designated(cursor: Cursor) -> bool:
    return kind(cursor) == Kind.IMPLICIT and cursor.type.spelling == "void"


class InitializerReader(TypeReader, ABC):
    @abstractmethod
    def expression(self, cursor: Cursor) -> tree.Expression: ...

    @abstractmethod
    def construct(self, constructor: Cursor, ctype: CType, arguments: list[Cursor]) -> tree.Expression: ...

    def initial(self, cursor: Cursor, ctype: CType) -> tree.Expression:
        """The value that `cursor` gives to a new object."""
        if kind(cursor) != Kind.BRACES:
            node = self.expression(cursor)
            if isinstance(node, tree.StringLiteral) and isinstance(ctype, ArrayOf):
                letters = [tree.Constant(CHAR, None, letter) for letter in node.value[: ctype.count]]
                return tree.Aggregate(ctype, node.at, tuple(enumerate(converted(c, ctype.item) for c in letters)))
            return converted(node, ctype)
        at, pending = self.locate(cursor), deque(operands(cursor))
        if isinstance(ctype, Number | Pointer):
            return self.initial(pending[0], ctype) if pending else tree.Constant(ctype, at, 0)
        if len(pending) == 1 and kind(pending[0]) != Kind.BRACES and self._fits_whole(pending[0], ctype):
            return self.initial(pending[0], ctype)
        if isinstance(ctype, Record) and self._constructors(ctype):
            return self._construct_from(ctype, list(pending))
        return tree.Aggregate(ctype, at, tuple(self._fill(ctype, 0, pending)))

    def _fits_whole(self, cursor: Cursor, ctype: CType) -> bool:
        if kind(cursor) == Kind.BRACES or isinstance(ctype, Number | Pointer):
            return True
        if isinstance(ctype, ArrayOf):
            return kind(cursor) == Kind.STRING and isinstance(ctype.item, Number)
        return self.ctype(cursor.type) == ctype

    def _take(self, ctype: CType, offset: int, pending: deque[Cursor]) -> Items:
        if self._fits_whole(pending[0], ctype):
            return [(offset, self.initial(pending.popleft(), ctype))]
        if isinstance(ctype, Record) and self._constructors(ctype):
            return [(offset, self._construct_from(ctype, [pending.popleft()]))]
        return self._fill(ctype, offset, pending)

    def _fill(self, ctype: CType, offset: int, pending: deque[Cursor]) -> Items:
        items: Items = []
        if isinstance(ctype, ArrayOf):
            done = 0
            while pending and done < (ctype.count or 0):
                if _is_designated(pending[0]):
                    self.refuse("a designated element in an array's braces")
                items += self._take(ctype.item, offset + done * ctype.item.size, pending)
                done += 1
            return items + self.defaults(
                ArrayOf(ctype.item, (ctype.count or 0) - done), offset + done * ctype.item.size
            )
        assert isinstance(ctype, Record)
        following = deque(ctype.fields[:1] if ctype.union else ctype.fields)
        given: list[Field] = []
        while pending and (following or _is_designated(pending[0])):
            if _is_designated(pending[0]):
                *path, value = pending.popleft().get_children()
                names = [member.name for member in ctype.fields]
                if len(path) != 1 or path[0].spelling not in names:
                    self.refuse("a nested designator in braces")
                following = deque(ctype.fields[names.index(path[0].spelling) :])
                pending.appendleft(value)
            given.append(following.popleft())
            items += self._take(given[-1].type, offset + given[-1].offset, pending)
        return items + self.field_defaults(ctype, offset, {member.name for member in given})

    def _constructors(self, record: Record) -> list[Cursor]:
        found = members(self.declarations[record])
        return [each for each in found if kind(each) == Kind.CONSTRUCTOR and not each.is_default_method()]

    def _construct_from(self, record: Record, arguments: list[Cursor]) -> tree.Expression:
        """Call the constructor that clang chose but does not show, where only one can be meant."""
        fitting = []
        for constructor in self._constructors(record):
            parameters = list(constructor.get_arguments())
            if len(arguments) <= len(parameters) and all(operands(rest) for rest in parameters[len(arguments) :]):
                pairs = zip(parameters, arguments, strict=False)
                if all(self._same_family(self.ctype(p.type), self.ctype(a.type)) for p, a in pairs):
                    fitting.append(constructor)
        if len(fitting) != 1 or kind(fitting[0].semantic_parent) == Kind.CLASS_TEMPLATE:
            self.refuse(f"an implicit call of a constructor of `{record.name}`")
        return self.construct(fitting[0], record, arguments)

    @staticmethod
    def _same_family(wanted: CType, given: CType) -> bool:
        return wanted == given or (isinstance(wanted, Number) and isinstance(given, Number))

    def defaults(self, ctype: CType, offset: int = 0) -> Items:
        """What is not zero in an object that was given no value."""
        if isinstance(ctype, ArrayOf):
            each = self.defaults(ctype.item) if ctype.count else []
            if each and (ctype.count or 0) > _MOST_CONSTRUCTED:
                self.refuse(f"an array of over {_MOST_CONSTRUCTED} structs with default values")
            starts = range(offset, offset + ctype.size, ctype.item.size) if each else ()
            return [(start + inner, node) for start in starts for inner, node in each]
        if not isinstance(ctype, Record):
            return []
        written = (each for each in self._constructors(ctype) if each.is_default_constructor())
        if any(written):
            return [(offset, self._construct_from(ctype, []))]
        return self.field_defaults(ctype, offset, set())

    def field_defaults(self, record: Record, offset: int, given: set[str]) -> Items:
        items: Items = []
        if record.union and given:
            return items
        for member, cursor in zip(record.fields, self.declarations[record].type.get_fields(), strict=False):
            if member.name in given:
                continue
            # An array's length and a template's arguments are children too.
            values = [each for each in operands(cursor) if each.extent.start.offset >= cursor.location.offset]
            if values and (kind(values[-1]) in (Kind.BRACES, Kind.STRING) or not isinstance(member.type, ArrayOf)):
                items.append((offset + member.offset, self.initial(values[-1], member.type)))
            else:
                items += self.defaults(member.type, offset + member.offset)
        return items
