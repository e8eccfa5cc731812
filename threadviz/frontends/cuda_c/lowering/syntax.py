"""The table of all the nodes of C's tree, with the handler that lowers each."""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering import branches, calls, jumps, objects, operators, statements
from threadviz.frontends.cuda_c.lowering.state import Handlers

HANDLERS = Handlers(
    expressions={
        tree.Constant: objects.lower_constant,
        tree.StringLiteral: objects.lower_string,
        tree.Name: objects.lower_name,
        tree.Self: objects.lower_self,
        tree.Member: objects.lower_member,
        tree.Index: objects.lower_index,
        tree.Dereference: objects.lower_dereference,
        tree.AddressOf: objects.lower_address,
        tree.Aggregate: objects.lower_aggregate,
        tree.Convert: operators.lower_conversion,
        tree.Unary: operators.lower_unary,
        tree.Binary: operators.lower_binary,
        tree.Assign: operators.lower_assignment,
        tree.Increment: operators.lower_assignment,
        tree.Conditional: branches.lower_conditional,
        tree.Call: calls.lower_call,
        tree.FunctionName: calls.lower_function_name,
        tree.IndirectCall: calls.lower_indirect_call,
        tree.Construct: calls.lower_construction,
        tree.Lambda: calls.lower_lambda,
    },
    statements={
        tree.Block: statements.lower_block,
        tree.Evaluate: statements.lower_evaluate,
        tree.If: statements.lower_if,
        tree.Loop: statements.lower_loop,
        tree.Switch: statements.lower_switch,
        tree.Declare: objects.lower_declaration,
        tree.Jump: jumps.lower_jump,
        tree.Skippable: jumps.lower_skippable,
        tree.Goto: jumps.lower_goto,
        tree.Return: calls.lower_return,
    },
)
