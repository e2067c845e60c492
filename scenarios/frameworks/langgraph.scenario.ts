// LangGraph's usual loop of a model and a ToolNode. The node turns a tool's error into a message for the model.
import { tool } from '@langchain/core/tools';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { PROMPT, RefundArgs, refundJob } from './refund-job.ts';

export const scenario = refundJob('langgraph', async (refund) => {
  const tools = [tool(refund, { name: 'refund', description: 'Refunds an order.', schema: RefundArgs })];
  const model = new ChatOpenAI({ model: 'gpt-4o' }).bindTools(tools);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition, ['tools', END])
    .addEdge('tools', 'model')
    .compile();
  const { messages } = await graph.invoke({ messages: [{ role: 'user', content: PROMPT }] });
  return messages.at(-1)?.text;
});

export default scenario(false);
