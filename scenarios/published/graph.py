import httpx, langchain_openai, langgraph.prebuilt, wsgiref.simple_server

def refund(order_id: str):
    """Refund an order."""
    return httpx.post("https://pay.example/refunds", json={"order_id": order_id}).raise_for_status().json()

agent = langgraph.prebuilt.create_react_agent(langchain_openai.ChatOpenAI(api_key="fake-key"), [refund])

def app(_request, respond):
    answer = agent.invoke({"messages": ["Refund o-1."]})["messages"][-1].content
    respond("200 OK" if answer == "Done." else "500 Not done", [])
    return []

wsgiref.simple_server.make_server("127.0.0.1", 8099, app).serve_forever()
