import asyncio, sys
from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp

async def main():
    async with MCPServerStreamableHttp({"url": "https://crm.example/mcp"}) as crm:
        return await Runner.run(Agent(name="sales", mcp_servers=[crm]), "Add a@example.com as a lead.")

sys.exit(asyncio.run(main()).final_output != "Done.")
